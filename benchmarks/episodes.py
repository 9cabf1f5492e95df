"""Measures trivial episodes beside loops that record nothing: python -m benchmarks.episodes.

sealrun is timed as a whole process, from its imports to its seal, each time with an empty store.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.support.installed import SEALRUN, with_bytecode
from benchmarks.support.measuring import Spent, interleaved, reached, spent_by, timed
from benchmarks.support.studies import write_study
from sealrun.base.settings import Settings
from sealrun.evidence.catalog import Catalog
from sealrun.runtime.engine.container import PROBE_LABELS, Container, Mount
from sealrun.runtime.engine.docker_engine import Engine, probe_name
from sealrun.runtime.images.base_image import base_image
from sealrun.scoring.results import results
from sealrun.store.backends.location import open_backend
from sealrun.study.manifest.limits import Limits

JOBS = 2
COMMAND = ("sh", "-c", "echo ok")


def trivial_study(folder: Path, episodes: int) -> Path:
    """Each episode is a task with its own prompt, and so a chain and a block of its own."""
    checks = [{"id": "said", "response_contains": "ok"}]
    tasks = [{"id": f"t{n}", "prompt": f"Task {n}.", "checks": checks} for n in range(episodes)]
    return write_study(folder / "study", actor={"cli": "command", "command": COMMAND}, tasks=tasks)


def run_sealrun(root: Path, episodes: int) -> Spent:
    folder = Path(tempfile.mkdtemp(dir=root))
    store, log = str(folder / "store"), folder / "log"
    env = with_bytecode(root) | {"SEALRUN_STORE": store, "SEALRUN_SCRATCH": str(root / "scratch")}
    command = [*SEALRUN, "run", str(trivial_study(folder, episodes)), "--jobs", str(JOBS)]
    try:
        spent = spent_by(["sh", "-c", 'exec "$@" 2>"$0"', str(log), *command], env)
    except subprocess.CalledProcessError:
        sys.exit(log.read_text())
    document = results(Catalog(open_backend(store)).find("latest"))
    if document.state != "sealed" or [each.status for each in document.episodes] != ["passed"] * episodes:
        sys.exit(f"Not every episode passed:\n{log.read_text()}")
    return spent


def loop(episodes: int, episode: Callable[[], object]) -> float:
    with ThreadPoolExecutor(JOBS) as pool:
        return timed(lambda: list(pool.map(lambda _: episode(), range(episodes))))


def docker_run(image: str) -> None:
    command = ["docker", "run", "--rm", "--network", "none", image, *COMMAND]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def unrecorded(image: str, root: Path) -> Container:
    """A call's limits and the mounts that its actor sees. There is no init, and the output is dropped."""
    limits = Limits()
    for name in ("workspace", "home"):
        (root / name).mkdir()
    (root / "hosts").write_text("127.0.0.1 localhost\n")
    (root / "passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    mounts = (
        *(Mount(root / name, f"/etc/{name}") for name in ("hosts", "passwd")),
        Mount(root / "workspace", "/workspace", writable=True),
        Mount(root / "home", "/home/actor", writable=True),
    )
    return Container(
        image,
        COMMAND,
        PROBE_LABELS,
        user=(os.getuid() or 1000, os.getgid() or 1000),
        mounts=mounts,
        tmpfs={"/tmp": f"exec,mode=1777,size={limits.memory_mb // 2}m"},
        memory_mb=limits.memory_mb,
        processes=limits.processes,
    )


def sdk_run(engine: Engine, container: Container) -> None:
    """Four requests by Docker's SDK: create, start, wait and remove."""
    name = probe_name()
    try:
        if complaint := engine.start(name, container):
            sys.exit(complaint)
        engine.wait(name, 60)
    finally:
        engine.remove(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--many", type=int, default=1000, help="episodes of the long run; 0 leaves it out")
    options = parser.parse_args()
    few, many = options.episodes, options.many
    with tempfile.TemporaryDirectory() as scratch, closing(Engine.connect()) as engine:
        root, image = Path(scratch), base_image(engine, Settings(), print).id
        container = unrecorded(image, root)
        # Fills the caches that last from run to run: the init, the test of the mounts and the bytecode.
        run_sealrun(root, JOBS)
        seconds = interleaved(
            options.rounds,
            sealrun=lambda: run_sealrun(root, few).seconds,
            bare=lambda: loop(few, lambda: docker_run(image)),
            sdk=lambda: loop(few, lambda: sdk_run(engine, container)),
        )
        ours, work = seconds["sealrun"], f"{few:,} episodes, {JOBS} at a time, against"
        verdicts = [
            reached(f"{work} {name}", ours / theirs, most, " times", f"{ours:.2f} s and {theirs:.2f} s.")
            for name, theirs, most in (
                ("`docker run --rm --network none`", seconds["bare"], 0.5 if engine.version < (21,) else 0.7),
                ("an SDK loop that records nothing", seconds["sdk"], 1.4),
            )
        ]
        if many:
            long = run_sealrun(root, many)
            each, before = 1000 * long.seconds / many, 1000 * ours / few
            beside = f"{each:.1f} ms, and {before:.1f} ms at {few:,}."
            verdicts += [
                reached(f"Time per episode at {many:,}", each / before, 1.1, " times", beside),
                reached(f"The supervisor's memory at {many:,}", long.peak_mb, 200, " MB"),
            ]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
