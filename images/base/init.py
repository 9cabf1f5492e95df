"""PID 1 of every call: starts the actor, waits for it, and writes its status.

It starts once per call, so it imports only modules that cost next to nothing.
"""

import _socket
import os
import sys
import time

from call import Call, Children, Job, Status, create, memory_counters, trust_proxy
from relay import Loop, Relays

PRIVATE = "/.sealrun/private"
CAPTURE = PRIVATE + "/io"
EXIT_CAPTURE_FAILED = 74
EXIT_NOT_RUN = 75


def to_json(status: Status) -> bytes:
    """Importing json would take longer than all the rest of the init."""
    from _json import encode_basestring_ascii as quote

    def text(value: str | float | None) -> str:
        return "null" if value is None else quote(value) if isinstance(value, str) else repr(value)

    return ("{" + ",".join(f"{quote(key)}:{text(value)}" for key, value in status.items()) + "}").encode()


def run(job: Job, folder: int) -> Status:
    loop = Loop()
    children = Children(loop)
    call, relays = Call(job, loop, children), Relays(loop, job.transport, job.relays)
    if job.has_proxy:
        trust_proxy(job)
    os.fsync(folder)
    stopped = call.run()
    seconds = time.monotonic() - call.began
    children.kill_all()
    call.stdout.finish()
    call.stderr.finish()
    return call.status(stopped, seconds, relays)


def stand_by() -> _socket.socket | None:
    """Wait for the supervisor to release this container. None if it has died, or has no job for it."""
    supervisor = _socket.socket(_socket.AF_UNIX)
    try:
        supervisor.connect("standby")
        return supervisor if supervisor.recv(1) else None
    except OSError:
        return None


def main() -> int:
    os.umask(0o022)
    # A process that has changed its identity cannot be traced, nor its memory written, even by a root actor.
    os.setegid(1)
    os.setegid(0)
    # Some runtimes give a tmpfs the mode of the folder beneath it.
    os.chmod(PRIVATE, 0o700)
    os.chdir(CAPTURE)
    folder = os.open(".", os.O_RDONLY)
    supervisor = None
    if sys.argv[1:] == ["standby"] and not (supervisor := stand_by()):
        return EXIT_NOT_RUN
    try:
        create("started")
    except FileExistsError:
        return EXIT_NOT_RUN
    if sys.argv[1:] == ["held"]:
        import held

        held.Container().serve()
    status = run(Job("job"), folder)
    # Every process of the actor is dead. If it was root, it may have left files under these names.
    for name in ("status", "status.new", "out-of-memory"):
        if os.path.lexists(name):
            os.rename(name, os.urandom(8).hex())
    if any(counters := memory_counters()):
        create("out-of-memory")
    create("status.new", to_json(status))
    os.rename("status.new", "status")
    os.fsync(folder)
    # Without the kernel's count, the supervisor must wait for the engine to say whether memory ran out.
    if supervisor and counters:
        try:
            supervisor.send(b"!")
        except OSError:
            return 0
    return 0


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("The init kills every process that it can see, so it runs only as PID 1 of a container.")
    try:
        os._exit(main())
    except OSError:
        # No status is written, and the kernel kills the actor when PID 1 goes.
        os._exit(EXIT_CAPTURE_FAILED)
