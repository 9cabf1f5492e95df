import csv

from sealrun.scoring.costs.totals import resources
from sealrun.scoring.document import CallResult
from tests.support.manual import TOP

CALLS = TOP / "tests/data" / "retention-calls.csv"


def call(row):
    nothing = dict.fromkeys(CallResult.model_fields) | dict.fromkeys(
        ["requests", "request_bytes", "response_bytes", "usage_missing", "cost_missing"], 0
    )
    # The study published no process times, so each one that was not lost stands here as one second.
    seconds = None if row["process_receipt_lost"] == "true" else 1.0
    known = {"bound": True, "native_seconds": float(row["native_seconds"]), "seconds": seconds}
    return CallResult.model_construct(**nothing | known)


def test_the_published_durations_add_up_and_lost_receipts_are_counted():
    rows = list(csv.DictReader(CALLS.read_text().splitlines()))
    a, b = (resources([call(row) for row in rows if row["arm"] == arm]) for arm in "AB")
    assert (a.native_seconds, b.native_seconds) == (310.795, 197.566)
    assert (a.seconds_missing, b.seconds_missing) == (2, 6)
    assert (a.seconds, b.seconds, a.native_seconds_missing) == (19, 6, 0)


def test_a_total_of_nothing_observed_is_unknown():
    lost = resources([call({"process_receipt_lost": "true", "native_seconds": "1"})])
    assert (lost.seconds, lost.usage, lost.native_usage, lost.native_usage_missing) == (None, None, None, 1)
