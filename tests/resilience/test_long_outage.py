import pytest

from tests.support import troubles
from tests.support.lab import CLAUDE, CODEX, calls
from tests.support.upstream import in_turn, says

pytestmark = pytest.mark.engine

# By default both CLIs give up on a quiet stream after 300 s, and Claude Code on a request after 600 s.
OUTAGE_SECONDS = 660


def test_neither_cli_gives_up_during_a_wait_of_eleven_minutes(lab, upstream):
    answers = {model: in_turn(troubles.rate_limit(OUTAGE_SECONDS), says) for model in ("gpt", "cla")}
    upstream.answer = lambda request: answers[request.body["model"][:3]](request)
    results = lab.run(
        actor=CODEX,
        arms={"codex": {}, "claude": {"actor": CLAUDE}},
        providers={"main": upstream.providers["main"] | {"retry_seconds": 900}},
        limits={"call_seconds": 120},
        canary=False,
    )
    assert [episode.status for episode in results.episodes] == ["passed", "passed"]
    assert [call.waited_seconds >= OUTAGE_SECONDS for call in calls(results)] == [True, True]
    assert len(upstream.requests) == 4
