"""One run in which a skill fires, stays unused, is absent, or cannot be known. And what is said of it."""

import csv

import pytest

from sealrun.judging.blind.packets import make_packets
from sealrun.judging.blind.prompts import prompt
from sealrun.judging.blind.reviewer_page import page
from sealrun.report.content.presented import present
from sealrun.report.content.tables.model import text_of
from sealrun.report.content.tables.triggers import rates
from sealrun.study.manifest.reviews import Rubric
from tests.support.lab import Lab, asking, task

pytestmark = [pytest.mark.engine, pytest.mark.long]

ACTOR = """
import glob
job = sys.stdin.read()
skill = "".join(open(path).read() for path in glob.glob(".agents/skills/*/SKILL.md"))
print(ask(job + (skill if "read" in job else "")), flush=True)
sys.exit(3 if "crash" in job else 0)
"""
SAID = {"id": "said", "response_matches": r"(?i)\bOK\b"}
FIRED = {"id": "fired", "used_skill": "tables", "counts": False}
REFERENCE = "It uses tables, with borders and without <b>colour</b>."


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("behaviour"))
    lab.file("arm/.agents/skills/tables/SKILL.md", "---\nname: tables\n---\nDraw tables with plus signs.\n")
    tasks = [task(name, name, [SAID, FIRED]) for name in ("skip", "crash", "read-crash", "fault")]
    tasks.append(task("quoted", "Draw tables with plus signs.", [SAID, FIRED]))
    unwanted = [{"id": "quiet", "used_skill": "tables", "negate": True}]
    tasks.append(task("read-unasked", "read", unwanted, reference=REFERENCE))
    providers = lab.script({"when": {"prompt": "fault"}, "fail": 500}, {"say": "ok, with tables"})
    lab.run(
        actor=asking(ACTOR), providers=providers, arms={"without": {}, "with": {"files": "arm"}}, tasks=tasks
    )
    return lab


@pytest.fixture(scope="module")
def shown(lab):
    return present(lab.catalog.find("latest"))


def test_neither_an_error_nor_an_actor_that_was_cut_short_is_a_miss(shown):
    found = {e.task: (e.status, e.measures.get("check:fired")) for e in shown.episodes if e.arm == "with"}
    assert found == {
        "skip": ("passed", False),
        "quoted": ("passed", False),
        "crash": ("failed", None),
        "read-crash": ("failed", True),
        "fault": ("error", None),
        "read-unasked": ("failed", None),
    }


def test_a_skill_that_the_arm_lacks_is_simply_not_used(shown):
    own = {e.task: e for e in shown.episodes if e.arm == "without"}
    assert [own[name].measures["check:fired"] for name in ("skip", "crash", "fault")] == [False, False, None]
    assert (own["skip"].checks, own["read-unasked"].checks) == ({"said": True}, {"quiet": True})


def test_rates_keep_errors_apart_and_the_answer_names_a_skill_that_seldom_loads(shown):
    assert [list(dict(each).values()) for each in shown.triggers] == [
        ["without", "tables", True, 0, 0, 4, 0, 1, None],
        ["without", "tables", False, 0, 0, 1, 0, 0, None],
        ["with", "tables", True, 1, 2, 0, 1, 1, 1 / 3],
        ["with", "tables", False, 1, 0, 0, 0, 0, 1],
    ]
    (table,) = rates(shown)
    assert [list(map(text_of, row))[1:] for row in table.rows[1:]] == [
        ["without", "should not fire", "the arm lacks it", "0", "0"],
        ["with", "should fire", "1 of 3 (33%)", "1", "1"],
        ["with", "should not fire", "1 of 1 (100%)", "0", "0"],
    ]
    assert "In arm with, the skill tables loaded in only 1 of 3 episodes that should load it" in shown.answer


def test_every_report_has_the_rates(lab):
    for kind in ("md", "html", "csv"):
        lab.cli("report", "latest", "--format", kind, "-o", f"report.{kind}")
    for kind in ("md", "html"):
        assert "should not fire" in (lab.root / f"report.{kind}").read_text()
    rows = csv.DictReader((lab.root / "report.csv").read_text("utf-8-sig").splitlines())
    fired = {row["task"]: row["check:fired"] for row in rows if row["arm"] == "with"}
    assert (fired["read-crash"], fired["skip"], fired["fault"]) == ("1", "0", "")


def test_a_reviewer_sees_the_reference_under_the_same_masks_and_it_is_no_leak(lab):
    rubric = Rubric(judges=["answer"], criteria={"c": {"question": "?"}}, mask_leaks=True)
    packets = make_packets(lab.catalog.find("latest"), "r", rubric, blind=True)
    own = [packet for id, packet in packets.by_episode.items() if id.endswith("read-unasked")]
    masked = REFERENCE.replace("tables", "[masked]")
    assert [(each.reference, each.judged) for each in own] == [
        (masked, {"answer": "ok, with [masked]\n"})
    ] * 2
    assert {leak.text for leak in packets.leaks} == {"tables"}
    assert sum(packet.reference is not None for packet in packets.by_episode.values()) == 2
    system, user = prompt(own[0], rubric)
    assert "The agent never saw it" in system
    assert f'name="reference">\n{masked}\n' in user
    assert b"without &lt;b&gt;colour" in page({"p": own[0]}, {"r": rubric}, scripted=False)
