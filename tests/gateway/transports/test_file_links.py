"""Both ends of the files transport in one process, each taking its turn when the test says so."""

import errno
import os
import socket
from contextlib import ExitStack, closing, suppress

import pytest

from sealrun.gateway.transports import file_links
from sealrun.gateway.transports.file_links import GatewayEnd, InitEnd


class Wire:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.gateway = stack.enter_context(closing(GatewayEnd(str(folder))))
        self.init = stack.enter_context(closing(InitEnd(str(folder))))

    def turn(self, times=3):
        for _ in range(times):
            self.init.turn()
            self.gateway.turn()

    def own(self, raw):
        return self.stack.enter_context(closing(raw))

    def connect(self):
        """The actor's socket and the server's."""
        actor = self.own(self.init.connect())
        actor.send(b"?")
        self.turn()
        server = self.own(self.gateway.accepted.pop())
        assert server.recv(9) == b"?"
        return actor, server

    def chunks(self):
        return [path for path in self.folder.iterdir() if not path.name.startswith("pulse")]


@pytest.fixture
def wire(tmp_path):
    with ExitStack() as stack:
        yield Wire(tmp_path, stack)


def test_connections_stream_apart_and_end_each_direction_alone(wire):
    (first, first_server), (second, second_server) = wire.connect(), wire.connect()
    first.shutdown(socket.SHUT_WR)
    for event in (b"one", b"two"):
        first_server.send(event)
        second_server.send(event.upper())
        wire.turn()
        assert (first.recv(9), second.recv(9)) == (event, event.upper())
    assert first_server.recv(9) == b""
    for end in (first_server, second_server, second):
        end.close()
    wire.turn()
    assert (first.recv(9), wire.chunks(), wire.init.turn()) == (b"", [], float("inf"))


def test_a_slow_reader_slows_the_writer_and_loses_nothing(wire):
    actor, server = wire.connect()
    data, sent, received = os.urandom(8_000_000), 0, bytearray()
    for turn in range(100_000):
        with suppress(BlockingIOError):
            sent += server.send(data[sent : sent + 100_000])
        wire.turn(1)
        if turn == 200:
            assert sum(path.stat().st_size for path in wire.chunks()) <= 2 << 20
            assert sent < len(data)
        with suppress(BlockingIOError):
            received += actor.recv(1 << 20) if turn > 200 else b""
        if len(received) == len(data):
            break
    assert received == data


def test_an_actor_that_hangs_up_is_seen_to(wire):
    actor, server = wire.connect()
    actor.close()
    server.send(b"too late")
    wire.turn()
    assert server.recv(9) == b""


def test_the_init_gives_up_on_a_dead_gateway_but_not_on_a_quiet_one(wire, monkeypatch):
    now = [file_links.time.monotonic()]
    monkeypatch.setattr(file_links.time, "monotonic", lambda: now[0])
    actor, _ = wire.connect()
    for _ in range(10):
        now[0] += file_links.SILENCE_SECONDS / 2
        wire.turn()
    assert wire.init.dropped == 0
    now[0] += file_links.SILENCE_SECONDS + 1
    wire.init.turn()
    assert (actor.recv(9), wire.init.dropped) == (b"", 1)


def test_a_full_disk_only_delays_a_response(wire, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    actor, server = wire.connect()
    server.send(b"kept")
    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", full)
        wire.turn()
    wire.turn()
    assert actor.recv(9) == b"kept"


def test_the_gateway_follows_no_link_and_waits_on_no_fifo(wire, tmp_path_factory):
    private = tmp_path_factory.mktemp("host") / "private"
    private.write_text("secret")
    os.mkfifo(wire.folder / "init.7.0")
    (wire.folder / "init.8.0").symlink_to(private)
    wire.gateway.turn()
    from_fifo, from_link = map(wire.own, wire.gateway.accepted)
    assert from_fifo.recv(9) == b""
    with pytest.raises(BlockingIOError):
        from_link.recv(9)
