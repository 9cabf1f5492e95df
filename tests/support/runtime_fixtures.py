"""Fixtures shared by the tests of the runtime and of the init."""

import pytest

from sealrun.base.settings import Settings
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.images.base_image import base_image
from sealrun.runtime.sandbox import Sandbox
from tests.support.containers import Call


@pytest.fixture(scope="session")
def engine():
    engine = Engine.connect()
    yield engine
    engine.close()


@pytest.fixture(scope="session")
def machine_settings():
    return Settings(base_image="build")


@pytest.fixture(scope="session")
def base(engine, machine_settings):
    return base_image(engine, machine_settings, print)


@pytest.fixture(scope="session")
def sandbox(engine, machine_settings, base):
    return Sandbox(engine, machine_settings, base)


@pytest.fixture(scope="session")
def shell_layer(sandbox, base, tmp_path_factory):
    """A tar of the base image's sh and the libraries that it needs."""
    script = "tar -ch /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*')"
    packing = Call(sandbox, base.id, tmp_path_factory.mktemp("shell"), script)
    try:
        return packing.run().stdout
    finally:
        sandbox.remove(packing.job.name)


@pytest.fixture
def call(sandbox, base, tmp_path):
    """Makes calls, and removes their containers afterwards."""
    calls = []

    def make(argv, **fields):
        # Every call has a path that would break a "source:target" mount. Podman's API can take no comma.
        folder = tmp_path / f"{len(calls)} a:b{'' if sandbox.engine.is_podman else ','}é"
        calls.append(Call(sandbox, base.id, folder, argv, **fields))
        return calls[-1]

    yield make
    for made in calls:
        sandbox.remove(made.job.name)
