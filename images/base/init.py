"""PID 1 of every call: starts the actor, captures its output, enforces its limits and writes its status.

It starts once per call, so it imports only modules that cost next to nothing.
"""

import marshal
import os
import select
import sys
import time

from relay import Loop, Relay
from sizes import SizeWatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # `signal` would import enum.

PRIVATE = "/.sealrun/private"
CAPTURE = PRIVATE + "/io"
GATEWAY_PORT = 8787
CHUNK = 1 << 16
LONGEST_FINAL_EVENT = 32 << 20
EXIT_CAPTURE_FAILED = 74
EXIT_ALREADY_CLAIMED = 75


class Job:
    """What the host asks for. It comes in a file, so that the actor cannot read it in /proc."""

    argv: list[bytes]
    env: dict[bytes, bytes]
    workdir: bytes
    uid: int
    gid: int
    seconds: float
    output_bytes: int
    # None if the call has no gateway.
    transport: str | None
    final_events: list[str]
    linger_seconds: float
    # Folders that must each stay within these bounds, less the read-only ones in them.
    watched: list[bytes]
    unwatched: list[bytes]
    most_bytes: int
    most_files: int

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            vars(self).update(marshal.load(file))


class Stream:
    """Copies one of the actor's pipes to a new file, up to a limit."""

    def __init__(self, pipe: int, path: str, limit: int) -> None:
        self.pipe = pipe
        self.file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o644)
        self.limit = limit
        self.kept = 0
        self.dropped = 0
        self.last_write = 0.0

    def copy(self) -> bool:
        """False at the pipe's end."""
        data = os.read(self.pipe, CHUNK)
        if not data:
            return False
        kept = data[: self.limit - self.kept]
        write_all(self.file, kept)
        self.kept += len(kept)
        self.dropped += len(data) - len(kept)
        self.last_write = time.monotonic()
        return True

    def finish(self) -> None:
        while self.copy():
            pass
        if self.kept:
            os.fsync(self.file)

    def last_line(self) -> bytes:
        """The last line that is not blank, or nothing if it is too long to be an event."""
        for size in (CHUNK, CHUNK << 4, LONGEST_FINAL_EVENT):
            start = max(0, self.kept - size)
            _, newline, line = os.pread(self.file, size, start).rstrip().rpartition(b"\n")
            if newline or start == 0:
                return line
        return b""


def is_final(line: bytes, events: list[str]) -> bool:
    if not any(event.encode() in line for event in events):
        return False
    import json

    try:
        event = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return False
    return isinstance(event, dict) and event.get("type") in events


def extension() -> float:
    """The seconds that the gateway has spent on retries, which are not the actor's."""
    try:
        with open("extension", "rb") as file:
            return float(file.read(32))
    except (OSError, ValueError):
        return 0


def write_all(file: int, data: bytes) -> None:
    while data:
        data = data[os.write(file, data) :]


def feed(loop: Loop, path: str, pipe: int) -> None:
    """Send the prompt as fast as the actor takes it. It is a pipe, since a file could be opened again."""
    prompt = os.open(path, os.O_RDONLY)
    os.set_blocking(pipe, False)
    sent = 0

    def send() -> None:
        nonlocal sent
        data = os.pread(prompt, CHUNK, sent)
        try:
            sent += os.write(pipe, data)
        except BlockingIOError:
            return
        except BrokenPipeError:
            data = b""
        if not data:
            loop.forget(pipe)
            os.close(pipe)

    loop.watch(pipe, select.POLLOUT, send)


def execute(argv: list[bytes], env: dict[bytes, bytes]) -> None:
    """os.execvpe, without its import of `warnings`."""
    folders = [b""] if b"/" in argv[0] else env[b"PATH"].split(b":")
    failure: OSError = FileNotFoundError(2, os.strerror(2))
    for folder in folders:
        try:
            os.execve(os.path.join(folder, argv[0]), argv, env)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            failure = error
    raise failure


def become_actor(job: Job, streams: tuple[int, int, int]) -> None:
    for number, pipe in enumerate(streams):
        os.dup2(pipe, number)
    # Python ignores these two, and that would be inherited.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # When memory runs out, the init must be the one that is left to say so.
    write_all(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
    os.setsid()
    os.setgroups([])
    if job.uid == 0:
        # git, for one, refuses a folder that belongs to another user.
        for folder in (job.workdir, job.workdir + b"/.git", job.env[b"HOME"]):
            if os.path.lexists(folder):
                os.lchown(folder, 0, 0)
    os.setgid(job.gid)
    os.setuid(job.uid)
    os.chdir(job.workdir)
    execute(job.argv, job.env)


def spawn(job: Job, streams: tuple[int, int, int]) -> tuple[int, str | None]:
    """The actor's process id, and why it could not be started, if so."""
    complaints, complain = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            become_actor(job, streams)
        except (OSError, ValueError) as error:
            where = f"folder {job.workdir.decode()}: " if getattr(error, "filename", 0) == job.workdir else ""
            reason = getattr(error, "strerror", error)
            os.write(complain, f"{job.argv[0].decode()[:500]}: {where}{reason}".encode())
        finally:
            os._exit(127)
    for pipe in (complain, *streams):
        os.close(pipe)
    return pid, os.read(complaints, CHUNK).decode(errors="replace") or None


class Call:
    """One run of the actor, from its pipes to its status."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.loop = Loop()
        self.pid = 0
        self.exit_code: int | None = None
        (stdin, prompt), (out, stdout), (err, stderr) = os.pipe(), os.pipe(), os.pipe()
        self.actor_ends = (stdin, stdout, stderr)
        # Without these modes the actor could not open /dev/stdin or /dev/stdout.
        for pipe, mode in zip(self.actor_ends, (0o644, 0o622, 0o622), strict=True):
            os.fchmod(pipe, mode)
        feed(self.loop, "stdin", prompt)
        self.stdout = self.capture(out, "stdout")
        self.stderr = self.capture(err, "stderr")
        self.wake_on_child_exit()
        self.relay = Relay(self.loop, GATEWAY_PORT, job.transport, "gateway") if job.transport else None

    def capture(self, pipe: int, path: str) -> Stream:
        stream = Stream(pipe, path, self.job.output_bytes)

        def copy() -> None:
            if not stream.copy():
                self.loop.forget(pipe)

        self.loop.watch(pipe, select.POLLIN, copy)
        return stream

    def wake_on_child_exit(self) -> None:
        woken, wake = os.pipe()
        for end in (woken, wake):
            os.set_blocking(end, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)

        def on_exit() -> None:
            os.read(woken, CHUNK)
            while self.reap(os.WNOHANG):
                pass

        self.loop.watch(woken, select.POLLIN, on_exit)

    def reap(self, options: int) -> bool:
        """Collect one dead process, orphans included. False if there is none."""
        try:
            pid, status = os.waitpid(-1, options)
        except ChildProcessError:
            return False
        if pid == self.pid and self.exit_code is None:
            code = os.waitstatus_to_exitcode(status)
            self.exit_code = code if code >= 0 else 128 - code
        return pid != 0

    def watch(self, limit: float) -> str | None:
        """Serve the actor until it exits (None), or until there is a reason to stop it."""
        job, examined, deadline = self.job, 0, limit
        sizes = SizeWatch(job.watched, job.unwatched, job.most_bytes, job.most_files, job.uid)
        while self.exit_code is None:
            now, wake = time.monotonic(), deadline
            if self.stdout.dropped or self.stderr.dropped:
                return "output"
            if self.job.final_events and self.stdout.kept > examined:
                wake = min(deadline, self.stdout.last_write + self.job.linger_seconds)
                if now >= wake:
                    examined = self.stdout.kept
                    if is_final(self.stdout.last_line(), self.job.final_events):
                        return "lingered"
            if now >= deadline:
                deadline = limit + extension()
            if now >= deadline:
                return "deadline"
            if now >= sizes.due and sizes.is_over():
                return "size"
            self.loop.turn(max(0, min(wake, sizes.due) - now))
        return None

    def kill_all(self) -> None:
        # One signal is enough: the kernel lets no fork slip past it.
        try:
            os.kill(-1, signal.SIGKILL)
        except ProcessLookupError:
            return
        while self.reap(0):
            pass

    def run(self) -> dict[str, str | float | None]:
        began = time.monotonic()
        self.pid, start_error = spawn(self.job, self.actor_ends)
        stopped = None if start_error else self.watch(began + self.job.seconds)
        seconds = time.monotonic() - began
        self.kill_all()
        self.stdout.finish()
        self.stderr.finish()
        if not stopped and (self.stdout.dropped or self.stderr.dropped):
            stopped = "output"
        return {
            "exit_code": None if start_error else self.exit_code,
            "seconds": round(seconds, 6),
            "stopped": stopped,
            "start_error": start_error,
            "stdout_dropped": self.stdout.dropped,
            "stderr_dropped": self.stderr.dropped,
            "gateway_misses": self.relay.misses if self.relay else 0,
        }


def to_json(status: dict[str, str | float | None]) -> bytes:
    """Importing json would take longer than all the rest of the init."""
    from _json import encode_basestring_ascii as quote

    def text(value: str | float | None) -> str:
        return "null" if value is None else quote(value) if isinstance(value, str) else repr(value)

    return ("{" + ",".join(f"{quote(key)}:{text(value)}" for key, value in status.items()) + "}").encode()


def ran_out_of_memory() -> bool:
    """Asks the kernel, since the engine can miss the event, and forgets it with the container."""
    for path in ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"):
        if os.access(path, os.R_OK):
            with open(path, "rb") as file:
                return any(line.startswith(b"oom_kill ") and int(line.split()[1]) for line in file)
    return False


def create(path: str, data: bytes = b"") -> None:
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
    write_all(file, data)
    os.fsync(file)


def main() -> int:
    os.umask(0o022)
    # A process that has changed its identity cannot be traced, nor its memory written, even by a root actor.
    os.setegid(1)
    os.setegid(0)
    # Some runtimes give a tmpfs the mode of the folder beneath it.
    os.chmod(PRIVATE, 0o700)
    os.chdir(CAPTURE)
    folder = os.open(".", os.O_RDONLY)
    try:
        create("started")
    except FileExistsError:
        return EXIT_ALREADY_CLAIMED
    call = Call(Job("job"))
    os.fsync(folder)
    status = call.run()
    # Every process of the actor is dead. If it was root, it may have left files under these names.
    for name in ("status", "status.new", "out-of-memory"):
        if os.path.lexists(name):
            os.rename(name, os.urandom(8).hex())
    if ran_out_of_memory():
        create("out-of-memory")
    create("status.new", to_json(status))
    os.rename("status.new", "status")
    os.fsync(folder)
    return 0


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("The init kills every process that it can see, so it runs only as PID 1 of a container.")
    try:
        os._exit(main())
    except OSError:
        # No status is written, and the kernel kills the actor when PID 1 goes.
        os._exit(EXIT_CAPTURE_FAILED)
