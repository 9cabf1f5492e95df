"""Runs one command for the init: feeds it, captures its output and enforces its limits."""

import marshal
import os
import select
import time

from relay import Loop, Relays
from sizes import SizeWatch

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Sequence
else:
    import _signal as signal  # `signal` would import enum.

CHUNK = 1 << 16
LONGEST_FINAL_EVENT = 32 << 20
# Where the certificates of the usual distributions lie, and where a container finds them with the proxy's.
SYSTEM_CERTIFICATES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
TRUST = "/.sealrun/trust"

Status = dict[str, str | float | None]


class Job:
    """What the host asks for. It comes in a file, so that the actor cannot read it in /proc."""

    argv: list[bytes]
    env: dict[bytes, bytes]
    workdir: bytes
    cwd: bytes
    uid: int
    gid: int
    groups: "Sequence[int]" = ()
    set_user: "Callable[[int], None]" = os.setuid
    seconds: float
    output_bytes: int
    # Before the name of each of its files, in a container that runs several jobs.
    prefix: str
    stdin: str
    transport: str
    # Each is a port, the name of the socket that it leads to, and the bytes that open each connection.
    relays: list[tuple[int, str, bytes]]
    has_proxy: bool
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
        self.has_ended = False

    def copy(self) -> bool:
        """False at the pipe's end, or if it has nothing for now."""
        try:
            data = os.read(self.pipe, CHUNK)
        except BlockingIOError:
            return False
        self.has_ended = not data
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

    def finish_for_now(self) -> None:
        """For a pipe that other processes keep open. What they write later is read, and dropped."""
        os.set_blocking(self.pipe, False)
        self.finish()
        self.limit = self.kept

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


def extension(prefix: str) -> float:
    """The seconds that the gateway has spent on retries, which are not the actor's."""
    try:
        with open(prefix + "extension", "rb") as file:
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


def read(path: str | bytes) -> bytes:
    """Nothing if there is no such file."""
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read()


def trust_proxy(job: Job) -> None:
    """Write the files that the variables for certificates name."""
    system = next(filter(None, map(read, SYSTEM_CERTIFICATES)), b"")
    files = {
        "ca.pem": read(job.prefix + "certificate") + system,
        "apt.conf": f'Acquire::https::CaInfo "{TRUST}/ca.pem";\n'.encode(),
        "wgetrc": f"ca_certificate = {TRUST}/ca.pem\n".encode(),
    }
    for name, data in files.items():
        staged = f"{TRUST}/{os.urandom(8).hex()}"
        create(staged, data)
        os.rename(staged, f"{TRUST}/{name}")


def with_own_names(env: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """What the container's own list of hosts names is in the container, and not behind the proxy."""
    lines = (line.partition(b"#")[0].split() for line in read("/etc/hosts").splitlines())
    names = b",".join([env[b"no_proxy"], *(name for words in lines for name in words[1:])][:1000])
    return env | {b"no_proxy": names, b"NO_PROXY": names}


def become_actor(job: Job, streams: tuple[int, int, int]) -> None:
    for number, pipe in enumerate(streams):
        os.dup2(pipe, number)
    # Python ignores these two, and that would be inherited.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # When memory runs out, the init must be the one that is left to say so.
    write_all(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
    os.setsid()
    os.setgroups(job.groups)
    if job.uid == 0 and not job.prefix:
        # git, for one, refuses a folder that belongs to another user.
        for folder in (job.workdir, job.workdir + b"/.git", job.env[b"HOME"]):
            if os.path.lexists(folder):
                os.lchown(folder, 0, 0)
    os.setgid(job.gid)
    job.set_user(job.uid)
    os.chdir(job.cwd)
    execute(job.argv, with_own_names(job.env) if job.has_proxy else job.env)


def spawn(job: Job, streams: tuple[int, int, int]) -> tuple[int, str | None]:
    """The actor's process id, and why it could not be started, if so."""
    complaints, complain = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            become_actor(job, streams)
        except (OSError, ValueError) as error:
            where = f"folder {job.cwd.decode()}: " if getattr(error, "filename", 0) == job.cwd else ""
            reason = getattr(error, "strerror", error)
            os.write(complain, f"{job.argv[0].decode()[:500]}: {where}{reason}".encode())
        finally:
            os._exit(127)
    for pipe in (complain, *streams):
        os.close(pipe)
    return pid, os.read(complaints, CHUNK).decode(errors="replace") or None


class Children:
    """Collects every dead process, orphans included, and keeps the exit codes of those that it expects."""

    def __init__(self, loop: Loop) -> None:
        self.codes: dict[int, int | None] = {}
        # Those that a signal ended. A shell can also exit with such a code by itself.
        self.killed: set[int] = set()
        woken, wake = os.pipe()
        for end in (woken, wake):
            os.set_blocking(end, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)

        def on_exit() -> None:
            os.read(woken, CHUNK)
            while self.reap(os.WNOHANG):
                pass

        loop.watch(woken, select.POLLIN, on_exit)

    def reap(self, options: int) -> bool:
        """Collect one dead process. False if there is none."""
        try:
            pid, status = os.waitpid(-1, options)
        except ChildProcessError:
            return False
        if self.codes.get(pid, 0) is None:
            code = os.waitstatus_to_exitcode(status)
            self.codes[pid] = code if code >= 0 else 128 - code
            if code < 0:
                self.killed.add(pid)
        return pid != 0

    def kill_all(self) -> None:
        # One signal is enough: the kernel lets no fork slip past it.
        if signal_all(signal.SIGKILL):
            while self.reap(0):
                pass


def signal_all(number: int) -> bool:
    """False if there is no other process."""
    try:
        os.kill(-1, number)
    except ProcessLookupError:
        return False
    return True


class Call:
    """One run of a command, from its pipes to its status."""

    def __init__(self, job: Job, loop: Loop, children: Children) -> None:
        self.job, self.loop, self.children = job, loop, children
        self.pid = 0
        self.began = time.monotonic()
        self.start_error: str | None = None
        (stdin, prompt), (out, stdout), (err, stderr) = os.pipe(), os.pipe(), os.pipe()
        self.actor_ends = (stdin, stdout, stderr)
        # Without these modes the actor could not open /dev/stdin or /dev/stdout.
        for pipe, mode in zip(self.actor_ends, (0o644, 0o622, 0o622), strict=True):
            os.fchmod(pipe, mode)
        feed(loop, job.stdin, prompt)
        self.stdout = self.capture(out, job.prefix + "stdout")
        self.stderr = self.capture(err, job.prefix + "stderr")

    @property
    def exit_code(self) -> int | None:
        return self.children.codes.get(self.pid)

    def capture(self, pipe: int, path: str) -> Stream:
        stream = Stream(pipe, path, self.job.output_bytes)

        def copy() -> None:
            stream.copy()
            if stream.has_ended:
                self.loop.forget(pipe)

        self.loop.watch(pipe, select.POLLIN, copy)
        return stream

    def start(self) -> None:
        self.began = time.monotonic()
        self.pid, self.start_error = spawn(self.job, self.actor_ends)
        self.children.codes[self.pid] = None

    def run(self) -> str | None:
        """Start the command, and serve it until it exits (None), or until there is a reason to stop it."""
        self.start()
        return None if self.start_error else self.watch(self.began + self.job.seconds)

    def watch(self, limit: float) -> str | None:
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
                deadline = limit + extension(job.prefix)
            if now >= deadline:
                return "deadline"
            if now >= sizes.due and sizes.is_over():
                return "size"
            self.loop.turn(max(0, min(wake, sizes.due) - now))
        return None

    def status(self, stopped: str | None, seconds: float, relays: Relays) -> Status:
        """Once its streams are finished."""
        if not stopped and (self.stdout.dropped or self.stderr.dropped):
            stopped = "output"
        return {
            "exit_code": None if self.start_error else self.exit_code,
            "seconds": round(seconds, 6),
            "stopped": stopped,
            "start_error": self.start_error,
            "stdout_dropped": self.stdout.dropped,
            "stderr_dropped": self.stderr.dropped,
            "gateway_misses": relays.misses,
        }


def memory_counters() -> list[int]:
    """How many processes were killed for lack of memory. The list is empty if the kernel does not say."""
    for path in ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"):
        if os.access(path, os.R_OK):
            with open(path, "rb") as file:
                return [int(line.split()[1]) for line in file if line.startswith(b"oom_kill ")]
    return []


def memory_kills() -> int:
    """Asks the kernel, since the engine can miss the event, and forgets it with the container."""
    return sum(memory_counters())


def create(path: str, data: bytes = b"") -> None:
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
    write_all(file, data)
    os.fsync(file)
    os.close(file)
