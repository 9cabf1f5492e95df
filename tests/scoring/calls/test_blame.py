"""Which fault ended a call, when its requests overlap."""

from datetime import timedelta

import pytest

from sealrun.base.records import now
from sealrun.evidence.capture import ExchangeHead
from sealrun.scoring.calls.blame import final_stall, last_fault
from sealrun.scoring.calls.traffic import Attempt
from sealrun.wire.messages import Reply

START = now()
KINDS = {
    "answered": ({"status": 200, "ending": "complete"}, Reply(finished=True)),
    "overloaded": ({"status": 529, "ending": "complete"}, Reply(error="Overloaded")),
    "abandoned": ({"ending": "abandoned"}, Reply()),
}


def attempt(kind, start, end):
    fields, reply = KINDS[kind]
    times = {
        "started": START + timedelta(seconds=start),
        "seconds": end - start,
        "quiet_seconds": end - start,
    }
    return Attempt(
        ExchangeHead(method="POST", request_headers={}, path="/v1/messages", **times, **fields),
        reply,
        None,
        None,
    )


@pytest.mark.parametrize(
    ("other", "actor_failed", "blamed"),
    [
        (("answered", 3, 4), True, True),
        (("answered", 3, 4), False, True),
        (("abandoned", 3, 23), True, True),
        (("answered", 3, 25), True, True),
        (("answered", 3, 25), False, False),
        (("answered", 23, 25), True, False),
    ],
)
def test_a_request_beside_the_faulty_one_does_not_hide_the_fault(other, actor_failed, blamed):
    fault = last_fault([attempt("overloaded", 2, 22), attempt(*other)], True, actor_failed)
    assert (fault and (fault.kind, fault.is_own)) == (("passing", False) if blamed else None)


@pytest.mark.parametrize(("silence", "stall"), [(290, 290), (150, None)])
def test_a_stall_is_a_silence_far_longer_than_the_models_thinking(silence, stall):
    assert final_stall([attempt("answered", 0, 100), attempt("abandoned", 600 - silence, 600)], 600) == stall
