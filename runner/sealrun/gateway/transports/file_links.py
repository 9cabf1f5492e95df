"""Carries connections through a shared folder, for a mount that a socket cannot cross.

Both ends run this module: the gateway imports it, and a copy lies beside the init. So it keeps to the
standard library's cheapest modules, and to Python 3.10.

Each chunk is a file, `<writer>.<connection>.<number>`, which appears whole and never changes, so a
virtual machine's cache cannot show a stale part of one. Its reader removes it. An empty file is the end.
"""

import _socket
import os
import time

INIT, GATEWAY = "init", "gateway"
# The gateway renames one file this often. Unlike a socket, a folder does not close when its process dies.
PULSE_SECONDS = 1.0
SILENCE_SECONDS = 60.0
_PULSE = "pulse."
_CHUNK = 1 << 18
# Unread files in one direction. With no more than these, a slow reader slows the writer.
_WINDOW = 8
_SHORTEST_REST, _LONGEST_REST = 0.001, 0.02
# Above the relay's own limit, since a connection ends here a little later than there.
_MOST_LINKS = 512


class _Folder:
    """By descriptor and never through a link, since a root actor can change anything in it."""

    def __init__(self, path: str) -> None:
        self.descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)

    def names(self) -> set[str]:
        # Opened anew, because a shared folder may repeat its first listing to the same descriptor.
        listed = os.open(".", os.O_RDONLY, dir_fd=self.descriptor)
        try:
            return set(os.listdir(listed))
        finally:
            os.close(listed)

    def take(self, name: str) -> bytes:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(name, "rb", opener=lambda path, _: os.open(path, flags, dir_fd=self.descriptor)) as file:
            data = file.read(_CHUNK)
        os.unlink(name, dir_fd=self.descriptor)
        return data or b""

    def put(self, name: str, data: bytes) -> None:
        staged = f"new.{name}"
        descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=self.descriptor)
        try:
            with open(descriptor, "wb") as file:
                # Whatever the umask, the other end must be able to read it.
                os.fchmod(descriptor, 0o644)
                file.write(data)
            self.rename(staged, name)
        except OSError:
            os.unlink(staged, dir_fd=self.descriptor)
            raise

    def rename(self, old: str, new: str) -> None:
        os.rename(old, new, src_dir_fd=self.descriptor, dst_dir_fd=self.descriptor)


class _Link:
    """One connection, between a local socket and its files. A step that fails can be taken again."""

    def __init__(self, folder: _Folder, near: _socket.socket, ours: str, theirs: str) -> None:
        self.folder, self.near, self.ours, self.theirs = folder, near, ours, theirs
        self.written = self.taken = 0
        self.outgoing: bytes | None = None
        self.incoming = b""
        self.sent_end = self.got_end = False

    def send(self, names: set[str]) -> bool:
        if self.sent_end or f"{self.ours}.{self.written - _WINDOW}" in names:
            return False
        if self.outgoing is None:
            try:
                self.outgoing = self.near.recv(_CHUNK)
            except BlockingIOError:
                return False
            except OSError:
                self.outgoing = b""
        self.folder.put(f"{self.ours}.{self.written}", self.outgoing)
        self.sent_end, self.outgoing = not self.outgoing, None
        self.written += 1
        return True

    def receive(self, names: set[str]) -> bool:
        if not self.incoming:
            name = f"{self.theirs}.{self.taken}"
            if self.got_end or name not in names:
                return False
            self.incoming = self.folder.take(name)
            self.got_end = not self.incoming
            self.taken += 1
        try:
            if self.got_end:
                self.near.shutdown(_socket.SHUT_WR)
            else:
                self.incoming = self.incoming[self.near.send(self.incoming) :]
        except BlockingIOError:
            return False
        except OSError:
            # Nobody is reading any more. `send` tells the other end so.
            self.incoming = b""
        return True


class _End:
    def __init__(self, path: str, ours: str, theirs: str) -> None:
        self._folder = _Folder(path)
        self._ours, self._theirs = ours, theirs
        self._links: dict[str, _Link] = {}
        self._moved_at = time.monotonic()

    def _link(self, connection: str) -> _socket.socket:
        near, far = _socket.socketpair()
        for end in (near, far):
            end.setblocking(False)
        names = (f"{self._ours}.{connection}", f"{self._theirs}.{connection}")
        self._links[connection] = _Link(self._folder, near, *names)
        self._moved_at = time.monotonic()
        return far

    def _move(self, names: set[str]) -> float:
        """Returns how long to rest: not at all while bytes flow, and longer as the silence grows."""
        moved = False
        for connection, link in list(self._links.items()):
            moved |= link.receive(names) | link.send(names)
            if link.sent_end and link.got_end:
                self._links.pop(connection).near.close()
        if moved:
            self._moved_at = time.monotonic()
            return 0
        return min(max((time.monotonic() - self._moved_at) / 8, _SHORTEST_REST), _LONGEST_REST)

    def _hang_up(self) -> None:
        while self._links:
            self._links.popitem()[1].near.close()

    def close(self) -> None:
        self._hang_up()
        os.close(self._folder.descriptor)


class InitEnd(_End):
    """The container's end of a link made of files."""

    def __init__(self, path: str) -> None:
        super().__init__(path, INIT, GATEWAY)
        # Connections that were dropped because the gateway had gone silent.
        self.dropped = 0
        self._opened = 0
        self._pulse: set[str] = set()
        self._heard_at = time.monotonic()

    def connect(self) -> _socket.socket:
        self._opened += 1
        return self._link(str(self._opened))

    def turn(self) -> float:
        """Moves what can be moved now. Returns the seconds until the next turn."""
        if not self._links:
            return float("inf")
        names = self._folder.names()
        if (pulse := {name for name in names if name.startswith(_PULSE)}) != self._pulse:
            self._pulse, self._heard_at = pulse, time.monotonic()
        elif time.monotonic() > self._heard_at + SILENCE_SECONDS:
            self.dropped += len(self._links)
            self._hang_up()
        try:
            return self._move(names)
        except FileNotFoundError:
            # A shared folder may list a file a moment before it lets it be opened.
            return _LONGEST_REST


class GatewayEnd(_End):
    """The gateway's end of a link made of files."""

    def __init__(self, path: str) -> None:
        super().__init__(path, GATEWAY, INIT)
        self._pulses, self._pulsed_at = 0, time.monotonic()
        self._folder.put(f"{_PULSE}0", b"")
        # The far ends of new connections, for the caller to take and serve.
        self.accepted: list[_socket.socket] = []

    def turn(self) -> float:
        """Moves what can be moved now. Returns the seconds until the next turn."""
        try:
            if time.monotonic() > self._pulsed_at + PULSE_SECONDS:
                self._folder.rename(f"{_PULSE}{self._pulses}", f"{_PULSE}{self._pulses + 1}")
                self._pulses, self._pulsed_at = self._pulses + 1, time.monotonic()
            names = self._folder.names()
            for name in sorted(name for name in names if name.startswith(f"{INIT}.") and name.endswith(".0")):
                connection = name.split(".")[1]
                if connection not in self._links and len(self._links) < _MOST_LINKS:
                    self.accepted.append(self._link(connection))
            return self._move(names)
        except OSError:
            # A full disk may clear. Nothing was lost, and the call's deadline bounds the wait.
            return _LONGEST_REST
