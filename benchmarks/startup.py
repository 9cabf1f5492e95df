"""Measures `sealrun --help` beside an interpreter that does nothing: python -m benchmarks.startup."""

import sys
import tempfile
from pathlib import Path

from benchmarks.support.installed import SEALRUN, with_bytecode
from benchmarks.support.measuring import interleaved, reached, spent_by

ROUNDS = 21


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        env = with_bytecode(Path(folder))
        spent_by([*SEALRUN, "--help"], env)
        seconds = interleaved(
            ROUNDS,
            sealrun=lambda: spent_by([*SEALRUN, "--help"], env).seconds,
            python=lambda: spent_by([sys.executable, "-c", ""], env).seconds,
        )
    beside = f"Python alone takes {seconds['python']:.3f} s; medians of {ROUNDS}."
    sys.exit(not reached("sealrun --help", seconds["sealrun"], 0.25, " s", beside))


if __name__ == "__main__":
    main()
