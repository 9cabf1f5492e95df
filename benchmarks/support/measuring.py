"""Times work beside its baseline, and says whether a target was reached."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple


class Spent(NamedTuple):
    seconds: float
    # The most that the process, or any one child that it waited for, held at once.
    peak_mb: float


def spent_by(command: Sequence[str], env: Mapping[str, str] | None = None) -> Spent:
    began = time.perf_counter()
    with subprocess.Popen(command, env={**os.environ, **(env or {})}, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    unit = 1 if sys.platform == "darwin" else 1024
    return Spent(time.perf_counter() - began, usage.ru_maxrss * unit / 1e6)


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def interleaved(rounds: int, **works: Callable[[], float]) -> dict[str, float]:
    """The median of what each returns. They take turns, so that a busy moment falls on all alike."""
    found = [{name: work() for name, work in works.items()} for _ in range(rounds)]
    return {name: median(each[name] for each in found) for name in works}


def reached(work: str, value: float, most: float, unit: str, beside: str = "") -> bool:
    verdict = "reached" if value <= most else "MISSED"
    print(f"{work}: {value:.3g}{unit} (at most {most:g}{unit}: {verdict}). {beside}".strip(), flush=True)
    return value <= most
