"""The init's event loop, and its relay from loopback ports to the gateway.

There are no threads: they would count against the actor's limit on processes.
"""

import _socket
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from sealrun.gateway.transports.file_links import InitEnd
else:
    from file_links import InitEnd

CHUNK = 1 << 16
# Further connections wait in the backlog, so that the init never runs out of files for its own work.
MOST_CONNECTIONS = 256
LONGEST_SLEEP = 3600


class Loop:
    def __init__(self) -> None:
        self.poll = select.poll()
        self.handlers: dict[int, Callable[[], None]] = {}
        # Work that no descriptor announces. It is done before each sleep, and says how long that may last.
        self.chores: list[Callable[[], float]] = []

    def watch(self, file: int, events: int, handler: "Callable[[], None]") -> None:
        self.handlers[file] = handler
        self.poll.register(file, events)

    def forget(self, file: int) -> None:
        if self.handlers.pop(file, None):
            self.poll.unregister(file)

    def turn(self, seconds: float) -> None:
        sleep = min(max(seconds, 0), LONGEST_SLEEP, *(chore() for chore in self.chores))
        for file, _ in self.poll.poll(sleep * 1000):
            if handler := self.handlers.get(file):
                handler()


class Flow:
    """One direction of a connection. It holds at most one chunk, so a slow reader slows the writer."""

    def __init__(self, source: _socket.socket, sink: _socket.socket, opening: bytes = b"") -> None:
        self.source = source
        self.sink = sink
        self.pending = opening
        self.ended = False

    def advance(self) -> None:
        if self.ended:
            return
        try:
            self.pending = self.pending or self.source.recv(CHUNK)
            if self.pending:
                self.pending = self.pending[self.sink.send(self.pending) :]
            else:
                self.ended = True
                self.sink.shutdown(_socket.SHUT_WR)
        except BlockingIOError:
            return
        except OSError:
            self.pending, self.ended = b"", True


class SocketEnd:
    """The usual way to the gateway. `InitEnd` is the other."""

    dropped = 0

    def __init__(self, path: str) -> None:
        self.path = path

    def connect(self) -> _socket.socket:
        gateway = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        # Connecting must not block: a stuck gateway would hold up the deadline.
        gateway.setblocking(False)
        try:
            gateway.connect(self.path)
        except OSError:
            gateway.close()
            raise
        return gateway

    def turn(self) -> float:
        return LONGEST_SLEEP

    def close(self) -> None:
        pass


class Relay:
    def __init__(self, loop: Loop, port: int, end: InitEnd | SocketEnd, opening: bytes) -> None:
        self.loop, self.end, self.opening = loop, end, opening
        self.connections = 0
        self.refused = 0
        self.listener = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM)
        self.listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
        # As bytes, the address needs no idna codec.
        self.listener.bind((b"127.0.0.1", port))
        self.listener.listen(1024)
        self.listener.setblocking(False)
        self.count(0)

    def close(self) -> None:
        self.loop.forget(self.listener.fileno())
        self.listener.close()

    def count(self, change: int) -> None:
        self.connections += change
        if self.listener.fileno() < 0:
            return
        if self.connections < MOST_CONNECTIONS:
            self.loop.watch(self.listener.fileno(), select.POLLIN, self.accept)
        else:
            self.loop.forget(self.listener.fileno())

    def accept(self) -> None:
        try:
            file, _ = self.listener._accept()  # type: ignore[attr-defined]
        except OSError:
            return
        actor = _socket.socket(fileno=file)
        actor.setblocking(False)
        try:
            actor.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
            gateway = self.end.connect()
        except OSError:
            self.refused += 1
            actor.close()
            return
        self.count(+1)
        self.serve(Flow(actor, gateway, self.opening), Flow(gateway, actor))

    def serve(self, request: Flow, response: Flow) -> None:
        request.advance()
        response.advance()
        # Once the gateway has hung up and its last byte is passed on, nothing more can be answered.
        over = response.ended
        for outgoing, incoming in ((request, response), (response, request)):
            file = outgoing.source.fileno()
            reading = 0 if outgoing.ended or outgoing.pending else select.POLLIN
            events = reading | (select.POLLOUT if incoming.pending else 0)
            if events and not over:
                self.loop.watch(file, events, lambda: self.serve(request, response))
            else:
                self.loop.forget(file)
        if over:
            request.source.close()
            response.source.close()
            self.count(-1)


class Relays:
    """The relays of one job. Those that open with nothing lead to the model, and the others to the proxy."""

    def __init__(self, loop: Loop, transport: str, wanted: list[tuple[int, str, bytes]]) -> None:
        self.loop = loop
        paths = {path for _, path, _ in wanted}
        self.ends = {path: InitEnd(path) if transport == "files" else SocketEnd(path) for path in paths}
        loop.chores = [end.turn for end in self.ends.values()]
        self.relays = [Relay(loop, port, self.ends[path], opening) for port, path, opening in wanted]

    @property
    def misses(self) -> int:
        return sum(relay.refused + relay.end.dropped for relay in self.relays if not relay.opening)

    def close(self) -> None:
        self.loop.chores = []
        for each in (*self.relays, *self.ends.values()):
            each.close()
