"""Puts one question of sealrun's own to a model, through the gateway, which records it in a spool."""

import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sealrun.evidence.capture import Allowance
from sealrun.gateway.client import Gateway
from sealrun.gateway.routes import Route, Upstream
from sealrun.wire.formats import formats


class ModelRequest(NamedTuple):
    """One request, in the wire format of that name."""

    model: str
    format: str
    path: str
    body: bytes


def ask(
    gateway: Gateway, provider: Upstream, request: ModelRequest, retry_seconds: float, spool: Path
) -> None:
    """The reply is to be taken from the spool, which also tells of any failure."""
    # Somewhere short, since a socket's address holds only about 100 bytes.
    with TemporaryDirectory(prefix="sealrun-") as folder:
        address = Path(folder) / "sock"
        route = Route(
            provider=provider,
            model=request.model,
            allowance=Allowance(requests=1),
            retry_seconds=retry_seconds,
            address=address,
            spool=spool,
            started_file=spool / "never",
            status_file=spool / "never",
            seconds=0,
            grace_seconds=0,
        )
        gateway.open(route)
        _post(address, request)
        gateway.close(spool)


def _post(address: Path, request: ModelRequest) -> None:
    headers = {"content-type": "application/json", **formats()[request.format].HEADERS}
    with closing(HTTPConnection("gateway")) as connection, suppress(OSError, HTTPException):
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(address))
        connection.request("POST", request.path, request.body, headers)
        with connection.getresponse() as response:
            while response.read(1 << 16):
                pass
