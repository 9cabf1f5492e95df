import pytest

from tests.support.lab import shell, task

pytestmark = pytest.mark.engine

GROWS = "for n in $(seq 300); do head -c 1000000 /dev/urandom > {}/$n; sleep 0.05; done; echo finished"


def test_a_call_is_stopped_soon_after_its_workspace_or_home_passes_the_limit(lab):
    tasks = [
        task("workspace", GROWS.format(".")),
        task("home", GROWS.format("$HOME")),
        task("within", "for n in $(seq 20); do head -c 3000000 /dev/urandom > one; sleep 0.1; done; echo ok"),
    ]
    results = lab.run(actor=shell("bash"), limits={"workspace_mb": 4}, tasks=tasks)
    assert {e.task: (e.cause, e.calls[0].stopped, e.calls[0].response) for e in results.episodes} == {
        "workspace": ("limit", "size", ""),
        "home": ("limit", "size", ""),
        "within": (None, None, "ok\n"),
    }
