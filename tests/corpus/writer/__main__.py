"""Writes a corpus with a released sealrun: python -m tests.corpus.writer PROGRAM FOLDER [SCENARIO ...]."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.corpus.writer.provider import serving
from tests.corpus.writer.release import Release
from tests.corpus.writer.scenarios import SCENARIOS


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.corpus.writer")
    parser.add_argument("program", type=Path, help="the released `sealrun`, in an environment of its own")
    parser.add_argument("folder", type=Path, help="gets a new folder for each scenario")
    parser.add_argument("scenarios", nargs="*", help=f"by default all of: {', '.join(SCENARIOS)}")
    options = parser.parse_args()
    for name in options.scenarios or SCENARIOS:
        if (options.folder / name).exists():
            parser.error(f"{options.folder / name} exists, and a corpus is never written again")
        with TemporaryDirectory(prefix="corpus-") as folder, serving() as provider:
            release = Release(options.program.absolute(), Path(folder), name, provider)
            SCENARIOS[name](release)
            release.save(options.folder / name)
        print(f"wrote {options.folder / name}")


main()
