"""When the answer says that a skill never loaded."""

from sealrun.report.content.triggers import seldom_loaded, trigger_doubts
from sealrun.scoring.document import Skill, Treatment, Trigger
from tests.support.outcomes import made


def checked(fired, should_fire=True, status="passed"):
    trigger = Trigger(skill="pdf", should_fire=should_fire, present=True, fired=fired)
    return {"status": status, "triggers": (trigger,)}


def offered(*used):
    skills = [Skill(path="pdf/SKILL.md", from_arm=False, name="pdf", listed=True, used=each) for each in used]
    return {"cause": None, "treatment": Treatment(instructions=(), skills=skills)}


def said(**arms):
    return seldom_loaded(made(arms)[1])


def test_the_answer_tells_never_loaded_from_did_not_help():
    assert said(a=[checked(False), checked(None, status="error")]) == [
        "the skill pdf never loaded in arm a (0 of 1 episode that should load it, with 1 more in error or "
        "unknown), so what it says was not tested"
    ]


def test_errors_and_tasks_that_should_not_fire_are_no_misses():
    assert said(a=[checked(None, status="error"), checked(None), checked(False, should_fire=False)]) == []


def test_a_few_misses_are_a_limitation_and_leave_the_answer_alone():
    _, document = made({"a": [checked(True), checked(True), checked(False)]})
    assert seldom_loaded(document) == []
    assert "loaded in only 2 of 3 episodes" in next(trigger_doubts(document))


def test_with_no_check_an_unused_skill_is_named_if_it_is_what_the_arms_differ_by():
    assert said(a=[offered()], b=[offered(False)]) == [
        "the skill pdf never loaded in arm b (0 of 1 episode), so what it says was not tested"
    ]
    assert said(a=[offered()], b=[offered(True)]) == []
    assert said(a=[offered(False)], b=[offered(False)]) == []
