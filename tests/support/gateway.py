"""Plays the supervisor and the actor around a real gateway process."""

import http.client
import json
import socket
import time
from contextlib import chdir

from sealrun.evidence.capture import Allowance
from sealrun.gateway.routes import Route
from sealrun.gateway.spool import read_spool
from sealrun.wire.exchange import read_reply

KEY = "sk-test/4f9a1c7e20b35d68"
CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "never happened"
        time.sleep(0.01)


def route_in(folder, provider, **more):
    files = {name: folder / name for name in ("address", "spool", "started_file", "status_file")}
    defaults = {"provider": provider, "model": "m", "allowance": Allowance(), "seconds": 600}
    return Route(**defaults | files | more)


def question(path, prompt="Go.", **more):
    key = "messages" if path.startswith((CHAT, MESSAGES)) else "input"
    return {"model": "m", key: [{"role": "user", "content": prompt}], **more}


def send(route, path, body=None, headers=None, method="POST"):
    """The response, as soon as its head has come. Closing it hangs up."""
    body = question(path) if body is None else body
    with socket.socket(socket.AF_UNIX) as unix:
        unix.settimeout(60)
        with chdir(route.address.parent):
            unix.connect(route.address.name)
        connection = http.client.HTTPConnection("127.0.0.1", 8787)
        connection.sock = unix
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(method, path, data, {"authorization": "Bearer placeholder", **(headers or {})})
        return connection.getresponse()


def ask(route, path, body=None, **options):
    with send(route, path, body, **options) as response:
        response.body = response.read()
    return response


def recorded(gateway, route):
    """Closes the call, and gives each exchange's head and reply."""
    gateway.close(route.spool)
    spool = read_spool(route.spool)
    assert spool.closed
    return [(each.head, read_reply(each.head, each.response.read_bytes())) for each in spool.exchanges]
