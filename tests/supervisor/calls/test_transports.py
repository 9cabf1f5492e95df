"""What holds with a socket holds with files."""

import stat
from contextlib import closing

import pytest

from sealrun.runtime.engine.docker_engine import Engine
from tests.support.crashes import captures, holding, left
from tests.support.lab import CODEX, calls, outcomes, task
from tests.support.upstream import USAGE, says

pytestmark = pytest.mark.engine


def test_codex_on_files_stays_off_the_network_and_outlives_its_supervisor(lab, monkeypatch):
    monkeypatch.setenv("SEALRUN_TRANSPORT", "files")
    with holding(lab, 1) as held, closing(Engine.connect()) as engine:
        held.reply = lambda request: says(request, "ok")
        held.crash(actor=CODEX, canary=False, tasks=[task()])
        (address,) = captures(lab, "gateway")
        assert address.is_dir()
        assert not any(stat.S_ISSOCK(path.lstat().st_mode) for path in captures(lab, "*"))
        assert engine._api.inspect_container(left(lab)[0])["HostConfig"]["NetworkMode"] == "none"
        held.let_finish()
        results = lab.run()

    (call,) = calls(results)
    assert (outcomes(results), call.usage.input) == ({"t": ("passed", None)}, USAGE["input"])
    assert len(held.upstream.requests) == 1
