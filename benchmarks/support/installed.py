"""Runs the `sealrun` command as an installed one runs."""

import sys
from pathlib import Path

SEALRUN = (sys.executable, "-m", "sealrun")


def with_bytecode(folder: Path) -> dict[str, str]:
    """Variables under which a first run compiles the modules, as pip does. A checkout may forbid that."""
    return {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
