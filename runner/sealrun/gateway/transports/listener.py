"""The ways in which a call's connections reach the gateway: a Unix socket, or files in a folder."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from sealrun.gateway.routes import Transport
from sealrun.gateway.transports.file_links import GatewayEnd

Serve = Callable[[], asyncio.BaseProtocol]
Take = Callable[[socket.socket], Awaitable[object]]
# More than the connections that an init relays at once.
_BACKLOG = 1024


async def listen(transport: Transport, address: Path, serve: Serve) -> Callable[[], object]:
    """Start accepting a call's connections at `address`. Returns the function that stops it."""
    loop = asyncio.get_running_loop()
    return accept(transport, address, partial(loop.connect_accepted_socket, serve))


def accept(transport: Transport, address: Path, take: Take) -> Callable[[], object]:
    """The same, for a caller that wants each connection's socket."""
    address.parent.mkdir(parents=True, exist_ok=True)
    if transport == "files":
        address.mkdir()
        # The init is root without the power to override modes.
        address.chmod(0o777)
        end = GatewayEnd(str(address))
        polling = asyncio.create_task(_poll(end, take))
        polling.add_done_callback(lambda _: end.close())
        return polling.cancel
    listener = _bound(address)
    listener.setblocking(False)
    listener.listen(_BACKLOG)
    accepting = asyncio.create_task(_accept(listener, take))
    accepting.add_done_callback(lambda _: listener.close())

    def stop() -> None:
        accepting.cancel()
        with suppress(OSError):
            address.unlink()

    return stop


async def _accept(listener: socket.socket, take: Take) -> None:
    while True:
        try:
            await take((await asyncio.get_running_loop().sock_accept(listener))[0])
        except OSError:
            # Out of descriptors, until some connection ends.
            await asyncio.sleep(0.1)


async def _poll(end: GatewayEnd, take: Take) -> None:
    while True:
        rest = end.turn()
        while end.accepted:
            await take(socket.socket(fileno=end.accepted.pop(0).detach()))
        await asyncio.sleep(rest)


def _bound(path: Path) -> socket.socket:
    """Binds from within the folder, since a socket's address holds only about 100 bytes."""
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    try:
        os.chdir(path.parent)
        listener.bind(path.name)
        path.chmod(0o666)
    except OSError:
        listener.close()
        raise
    finally:
        os.chdir("/")
    return listener
