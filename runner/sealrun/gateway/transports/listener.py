"""The ways in which a call's connections reach the gateway: a Unix socket, or files in a folder."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from sealrun.gateway.routes import Transport
from sealrun.gateway.transports.file_links import GatewayEnd

Serve = Callable[[], asyncio.BaseProtocol]


class Listener(Protocol):
    def close(self) -> None: ...


async def listen(transport: Transport, address: Path, serve: Serve) -> Listener:
    address.parent.mkdir(parents=True, exist_ok=True)
    if transport == "files":
        return _FileListener(address, serve)
    server = await asyncio.get_running_loop().create_unix_server(serve, sock=_bound(address))
    return _SocketListener(address, server)


class _SocketListener:
    def __init__(self, address: Path, server: asyncio.Server) -> None:
        self._address, self._server = address, server

    def close(self) -> None:
        self._server.close()
        with suppress(OSError):
            self._address.unlink()


class _FileListener:
    def __init__(self, address: Path, serve: Serve) -> None:
        address.mkdir()
        # The init is root without the power to override modes.
        address.chmod(0o777)
        self._end = GatewayEnd(str(address))
        self._polling = asyncio.create_task(self._poll(serve))
        self._polling.add_done_callback(lambda _: self._end.close())

    async def _poll(self, serve: Serve) -> None:
        loop = asyncio.get_running_loop()
        while True:
            rest = self._end.turn()
            while self._end.accepted:
                accepted = socket.socket(fileno=self._end.accepted.pop(0).detach())
                await loop.connect_accepted_socket(serve, accepted)
            await asyncio.sleep(rest)

    def close(self) -> None:
        self._polling.cancel()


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
