"""Tests, by exchanging marker files, that a container sees this machine's folders and a socket there."""

import json
import os
import secrets
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sealrun.base import bundled
from sealrun.base.records import Record
from sealrun.errors import NotReadyError
from sealrun.gateway.routes import Transport
from sealrun.runtime.engine.container import Container, Mount, actor_user
from sealrun.runtime.engine.docker_engine import Engine

_MEMORY_MB = 256


class Platform(Record):
    """What containers can do on this engine: how they reach the gateway, and whether memory is limited."""

    transport: Transport
    limits_memory: bool


class _Marked(NamedTuple):
    # The user's folder, and the variable that moves it.
    place: Path
    variable: str
    folder: Path
    word: str

    def is_answered(self) -> bool:
        with suppress(OSError):
            return (self.folder / "answer").read_text() == self.word[::-1]
        return False


def exchange_markers(engine: Engine, image: str, places: Mapping[str, Path]) -> Platform:
    """Have a container read a marker in each folder and write an answer.

    `places` are folders by the variables that set them. The socket is tried in the first. `image` needs
    Python. Raises NotReadyError, with the remedy, if a folder is not shared both ways.
    """
    with ExitStack() as stack:
        marked = [stack.enter_context(_marking(variable, place)) for variable, place in places.items()]
        listener = stack.enter_context(_listening(marked[0].folder))
        mounts = tuple(Mount(each.folder, f"/.sealrun/{n}", writable=True) for n, each in enumerate(marked))
        source = (bundled.folder("images") / "base/marker.py").read_text()
        arguments = (str(_MEMORY_MB << 20), *(mount.target for mount in mounts))
        argv = ("python3", "-I", "-S", "-X", "utf8", "-c", source, *arguments)
        container = Container(image, argv, user=actor_user(), mounts=mounts, memory_mb=_MEMORY_MB)
        succeeded, log = engine.run(container, 120)
        if not succeeded:
            raise _not_started(engine, marked, log)
        faults, limited = json.loads(log.splitlines()[-1])
        problems = [
            _problem(engine, each, fault)
            for each, fault in zip(marked, faults, strict=True)
            if not each.is_answered()
        ]
        if problems:
            raise NotReadyError("\n".join(dict.fromkeys(problems)))
        return Platform(transport="socket" if _was_called(listener) else "files", limits_memory=bool(limited))


@contextmanager
def _marking(variable: str, place: Path) -> Iterator[_Marked]:
    """The folder is the actor's alone, as a workspace is, so that a shifted uid shows."""
    with ExitStack() as stack:
        try:
            place.mkdir(parents=True, exist_ok=True)
            made = TemporaryDirectory(prefix="marker-", dir=place, ignore_cleanup_errors=True)
            marked = _Marked(place, variable, Path(stack.enter_context(made)), secrets.token_hex(16))
            (marked.folder / "marker").write_text(marked.word)
            (marked.folder / "marker").chmod(0o644)
            os.chown(marked.folder, *actor_user())
        except OSError as error:
            raise NotReadyError(
                f"Cannot write to {place} ({error.strerror}). "
                f"Free some space, or set {variable} to a folder that you can write."
            ) from None
        yield marked


@contextmanager
def _listening(folder: Path) -> Iterator[socket.socket]:
    """It stays unbound on a file system that holds no sockets."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.setblocking(False)
        # Through a short link, since a socket's address holds only about 100 bytes.
        with suppress(OSError), TemporaryDirectory(dir="/tmp") as short:
            os.symlink(folder.absolute(), f"{short}/link")
            listener.bind(f"{short}/link/socket")
            (folder / "socket").chmod(0o666)
            listener.listen()
        yield listener


def _was_called(listener: socket.socket) -> bool:
    try:
        listener.accept()[0].close()
    except OSError:
        return False
    return True


def _not_started(engine: Engine, marked: list[_Marked], log: str) -> NotReadyError:
    for each in marked if engine.is_podman else ():
        if {",", '"'} & set(str(each.place.absolute())):
            return NotReadyError(
                f"Podman cannot mount {each.place}, since its path has a comma or a double quote. "
                f"Set {each.variable} to a folder without them."
            )
    if unseen := [each for each in marked if each.folder.name in log]:
        return NotReadyError("\n".join(_problem(engine, each, log) for each in unseen))
    return NotReadyError(
        f"The engine at {engine.endpoint.url} cannot run a container ({log}). "
        "Check that `docker run` works with it."
    )


def _problem(engine: Engine, marked: _Marked, fault: str | None) -> str:
    place, variable = marked.place, marked.variable
    if fault == "Read-only file system":
        return (
            f"The engine has {place} read-only. Share it with the engine as writable "
            f"(colima start --mount {place}:w), or set {variable} to a folder that is."
        )
    if fault == "Permission denied":
        return _denial(engine, place)
    return (
        f"The engine does not see this machine's {place} ({fault or 'what it wrote there did not arrive'}). "
        f"Set {variable} to a folder that it sees at the same path, or share this one. Docker Desktop: "
        f"Settings > Resources > File sharing. Colima: colima start --mount {place}:w. "
        f"If sealrun itself is in a container, give that one, or its Docker-in-Docker, -v {place}:{place}."
    )


def _denial(engine: Engine, place: Path) -> str:
    protections = engine.protections()
    if "rootless" in protections and not engine.keeps_uid:
        return (
            "This Docker engine is rootless: it shifts the actor's uid, which then cannot use its workspace. "
            "Use an engine that runs as root (docker context use default), or rootless Podman."
        )
    if "selinux" in protections:
        return (
            f"SELinux keeps containers out of {place}. "
            f"Label it for them: chcon -R -t container_file_t {place}"
        )
    return (
        f"A container with your uid may not use your own folder {place}, so the engine or its file sharing "
        "shifts uids. Run sealrun as the user who runs the engine, or use a folder on a local disk."
    )
