"""The ways in which a call's connections reach the gateway: a Unix socket, or files in a folder."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sealrun.gateway.routes import Transport
from sealrun.gateway.transports.file_links import GatewayEnd

Serve = Callable[[], asyncio.BaseProtocol]


async def listen(transport: Transport, address: Path, serve: Serve) -> Callable[[], object]:
    """Start accepting a call's connections at `address`. Returns the function that stops it."""
    address.parent.mkdir(parents=True, exist_ok=True)
    if transport == "files":
        address.mkdir()
        # The init is root without the power to override modes.
        address.chmod(0o777)
        end = GatewayEnd(str(address))
        polling = asyncio.create_task(_poll(end, serve))
        polling.add_done_callback(lambda _: end.close())
        return polling.cancel
    server = await asyncio.get_running_loop().create_unix_server(serve, sock=_bound(address))

    def stop() -> None:
        server.close()
        with suppress(OSError):
            address.unlink()

    return stop


async def _poll(end: GatewayEnd, serve: Serve) -> None:
    loop = asyncio.get_running_loop()
    while True:
        rest = end.turn()
        while end.accepted:
            await loop.connect_accepted_socket(serve, socket.socket(fileno=end.accepted.pop(0).detach()))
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
