"""Reads what the init recorded of a call, and keeps a call that has not started from starting."""

import stat
from contextlib import suppress

from sealrun.base.records import decode
from sealrun.base.system import sync
from sealrun.evidence.capture import Process, Status
from sealrun.runtime.engine.docker_engine import State, probe_name
from sealrun.runtime.paths import CallPaths, using_scratch

_EXIT_CAPTURE_FAILED = 74
# The init was not run, found the call claimed, was killed, or went down with the engine.
_EXITS_WITHOUT_FAULT = (0, 75, 137, 143, 255)


def fence(paths: CallPaths) -> bool:
    """Keep the actor from ever starting from this folder. Returns False if it may have started already."""
    with using_scratch(paths.root):
        paths.create()
        try:
            # The init's exclusive create fails on a link too, and a link shows who won.
            paths.started.symlink_to("fenced")
        except FileExistsError:
            if not paths.started.is_symlink():
                return False
        sync(paths.io)
    return True


def read_process(paths: CallPaths, state: State | None) -> Process:
    """How a stopped container's process ended, from the init's status file or else the engine's state."""
    with using_scratch(paths.root):
        _move_irregular_files(paths)
        out_of_memory = paths.out_of_memory.exists() or bool(state and state.out_of_memory)
        # Root can write a status, but the init puts its own in that place before it exits with 0.
        is_trusted = not paths.as_root.exists() or (state is not None and state.exit_code == 0)
        if is_trusted and paths.status.exists():
            status = decode(Status, paths.status.read_bytes(), str(paths.status))
            return Process(status=status, out_of_memory=out_of_memory)
    return Process(status=None, out_of_memory=out_of_memory, engine_error=fault_of(state) if state else None)


def fault_of(state: State) -> str | None:
    """What went wrong in a container that left no status, unless it was merely killed."""
    if state.error or state.exit_code in _EXITS_WITHOUT_FAULT:
        return state.error
    if state.exit_code == _EXIT_CAPTURE_FAILED:
        return "The init could not write the call's capture. The disk under SEALRUN_SCRATCH may be full."
    return (
        f"The init ended with code {state.exit_code}. Delete `init` in sealrun's cache to have it made again."
    )


def _move_irregular_files(paths: CallPaths) -> None:
    """A root actor can reach its capture. A link there must not lead us to one of the host's files."""
    for path in (paths.stdout, paths.stderr, paths.status):
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(path.lstat().st_mode):
                path.rename(path.with_name(probe_name()))
