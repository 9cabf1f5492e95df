"""The cases of the corpus, and how a test runs sealrun on one."""

import io
import json
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from unittest.mock import patch

import sealrun

CORPUS = Path(__file__).parent / "format-1"
CASES = sorted(f"{path.parents[1].name}/{path.stem}" for path in CORPUS.glob("*/results/*.json"))
(PROGRAM,) = distribution("sealrun").entry_points.select(group="console_scripts", name="sealrun")


def recorded(name):
    """The case's `ref` and `verify_options`, and what the release's `show` and `verify` gave for them."""
    scenario, case = name.split("/")
    return json.loads((CORPUS / scenario / "results" / f"{case}.json").read_text())


@dataclass(frozen=True)
class Case:
    # A copy of the scenario's folder, with its store unpacked.
    folder: Path
    ref: str
    verify_options: list
    verify_exit_code: int
    verify: dict
    show: dict

    def run(self, command, *options):
        """Returns the exit code and stdout. It runs in this process, since starting one takes a second."""
        words = ["sealrun", command, self.ref, *map(str, options), "--store", "store"]
        printed = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
        said, code = io.StringIO(), 0
        with chdir(self.folder), patch("sys.argv", words), redirect_stdout(printed), redirect_stderr(said):
            try:
                PROGRAM.load()()
            except SystemExit as stop:
                code = stop.code
        print(said.getvalue(), file=sys.stderr)
        return code, printed.buffer.getvalue().decode()

    def open_bundle(self):
        with chdir(self.folder):
            return sealrun.open_bundle(self.ref, store=self.folder / "store")
