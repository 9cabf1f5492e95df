"""The answer, the limitations, a transcript and two runs side by side say what the evidence shows."""

import pytest

from sealrun.report.content.figures import amount
from sealrun.report.content.presented import present
from tests.support.lab import Lab, shell, task

pytestmark = pytest.mark.engine

ACTOR = shell(r"echo made > note; printf '\033[2J'; cat hint 2>/dev/null || echo no")
CHECKS = [{"id": "said", "response_contains": "ok"}]


def study(tasks, **more):
    arms = {"plain": {}, "guided": {"files": "guided"}}
    return {
        "actor": ACTOR,
        "arms": arms,
        "tasks": [task(f"t{n}", checks=CHECKS) for n in range(tasks)],
        **more,
    }


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("words"))
    lab.file("guided/hint", "ok")
    first = lab.run(**study(6, limitations=["Toy tasks."]))
    lab.file("guided/hint", "no more")
    return lab, first.run, lab.run(**study(2)).run


def test_the_answer_claims_no_more_than_the_test_allows(runs):
    lab, helps, small = runs
    assert present(lab.catalog.find(helps)).answer == (
        "Arm guided helps. It has 100% against 0% for plain in pass rate (+100 points; 95% interval +8.15 to "
        "+100 points; 6 tasks). A test of these 6 tasks alone shows that it helps there."
    )
    assert present(lab.catalog.find(small)).answer.endswith("About 35 more tasks would settle it.")


def test_limitations_come_from_the_evidence_and_then_the_author(runs):
    lab, helps, small = runs
    found = present(lab.catalog.find(helps)).limitations
    assert [each.kind for each in found] == ["clusters", "information", "author"]
    assert found[-1].text == "Toy tasks."
    assert "no difference can be shown" in present(lab.catalog.find(small)).limitations[0].text


def test_a_transcript_shows_the_episode_and_keeps_its_text_as_text(runs):
    lab, helps, _ = runs
    shown = lab.cli("transcript", helps, "default/plain/1/t0")[0].decode()
    assert "\x1b" not in shown
    for words in ("failed (said)", "    Go.", "\\x1b[2Jno", "+made", "check said: failed"):
        assert words in shown
    assert "such as default/" in lab.cli("transcript", helps, "t0", exits=2)[1]


def test_two_runs_show_their_differences_effects_and_agreement(runs):
    lab, helps, small = runs
    found = lab.json("compare", helps, small)
    assert "inputs.folders.guided" in [each["path"] for each in found["differences"]]
    assert [found[side]["comparisons"][0]["difference"] for side in ("first", "second")] == [1, 0]
    assert (found["compared"], found["agreed"]) == (4, 2)
    disagreeing = [
        (each["task"], each["arm"]) for each in found["tasks"] if each["agreed"] < each["compared"]
    ]
    assert disagreeing == [("t0", "guided"), ("t1", "guided")]
    assert b"2 of 4 episodes that both runs scored ended alike" in lab.cli("compare", helps, small)[0]


@pytest.mark.parametrize(
    ("value", "is_share", "shown"),
    [(0.125, True, "+12.5 points"), (-1234.6, False, "-1,235"), (-1e-9, False, "0"), (99.97, False, "+100")],
)
def test_a_difference_is_rounded_for_reading(value, is_share, shown):
    assert amount(value, is_share, signed=True) == shown
