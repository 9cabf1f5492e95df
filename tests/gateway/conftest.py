import threading

import pytest

from sealrun.gateway.client import Gateway
from sealrun.gateway.routes import Live
from tests.support.gateway import KEY, route_in
from tests.support.upstream import Upstream


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    log = tmp_path_factory.mktemp("gateway") / "log"
    with Gateway(log) as gateway:
        gateway.start()
        yield gateway
    assert "Traceback" not in log.read_text()
    assert KEY not in log.read_text()


@pytest.fixture
def upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture
def hold():
    """Among a response's pieces, keeps the rest back until it is set."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def opened(gateway, upstream, tmp_path):
    """Opens a call, by default to the upstream."""
    routes = []

    def open_call(provider=None, **more):
        provider = provider or Live(base_url=upstream.base_url, key=KEY)
        routes.append(route_in(tmp_path / str(len(routes)), provider, **more))
        gateway.open(routes[-1])
        return routes[-1]

    yield open_call
    for route in routes:
        gateway.close(route.spool)
