"""Tasks that share a history, and arms that have their own environment."""

import json

import pytest

from sealrun.base.records import WITHHELD
from sealrun.report.content.inspection.transcripts import transcript
from sealrun.report.content.presented import present
from tests.support.lab import CLAUDE, CODEX, asking, calls, shell, task
from tests.support.upstream import fails, says

pytestmark = pytest.mark.engine
PEARS, HATS = "I planted three pear trees behind the shed.", "My uncle collects green felt hats."
# KEEP and FIND are the words that a line needs in order to be stored, and to be shown to the model.
NOTES = """
prompt, where = sys.stdin.read(), os.path.expanduser(os.environ.get("NOTES", "notes"))
kept = open(where).readlines() if os.path.exists(where) else []
open(where, "a").writelines(line for line in prompt.splitlines(True) if os.environ.get("KEEP", "") in line)
if "SEALRUN_SESSION" in os.environ:
    ask("Note it. " * 40)
else:
    print(ask("".join(line for line in kept if os.environ.get("FIND", "") in line) + prompt))
"""
ECHO = {"when": {"prompt": {"matches": r"(?s)\A(?P<all>.*)"}}, "say": "${all}"}


def question(name, prompt, answer, **keys):
    return task(name, prompt, [{"id": "right", "response_contains": answer}], history="past", **keys)


def write_past(lab):
    lab.file("past/2.txt", f"{PEARS}\r\n".encode("utf-16"))
    lab.file("past/10.txt", HATS)


def test_each_question_starts_from_the_one_memory_and_sees_no_other(lab):
    write_past(lab)
    results = lab.run(
        actor=shell('{ echo "${SEALRUN_SESSION:-asked}"; cat; } >> notes; cat notes'),
        arms={"told": {}, "whole": {"history": "prompt"}, "none": {"history": "none"}},
        tasks=[question("a", "First?", "pear"), question("b", "Second?", "hats")],
        session_prompt="Keep this.",
    )
    said = {(each.arm, each.task): each.calls[0].response for each in results.episodes}
    assert said["told", "b"] == f"1\nKeep this.\n\n{PEARS}\n2\nKeep this.\n\n{HATS}\nasked\nSecond?"
    assert (said["whole", "b"], said["none", "b"]) == (
        f"asked\n{PEARS}\n\n{HATS}\n\nSecond?",
        "asked\nSecond?",
    )
    assert [(each.arm, each.task) for each in results.setup] == [("told", "session-1"), ("told", "session-2")]
    assert present(lab.catalog.find("latest")).design.clusters == 1
    assert "past" in lab.cli("freeze", lab.study, "--json")[0].decode()
    assert lab.json("replay", "latest")["calls"] == lab.json("plan", lab.study)["most_calls"] == 8


@pytest.mark.long
def test_the_report_says_where_the_evidence_was_lost_and_when_memory_pays_back(lab):
    write_past(lab)
    lab.file("past/11.txt", "We talked about the weather at some length. " * 20)
    arms = {
        "whole": {"history": "prompt"},
        "forgets": {"actor": {"env": {"KEEP": "hats"}}},
        "misses": {"actor": {"env": {"FIND": "hats", "NOTES": "~/notes"}}, "keep_home": True},
        "packs": {"actor": {"command": ["sh", "-c", "gzip >> notes.gz"]}},
        "finds": {"actor": {"env": {"FIND": "pear"}}},
    }
    tasks = [
        question(name, "How many trees are there?", answer, evidence=[PEARS], tags=[name])
        for name, answer in (("easy", "three"), ("hard", "3"))
    ]
    lab.run(actor=asking(NOTES), providers=lab.script(ECHO), arms=arms, tasks=tasks)
    evidence = lab.catalog.find("latest")
    shown = present(evidence)
    by_arm = {each.arm: each for each in shown.memory.arms}
    assert {arm: {stage: len(ids) for stage, ids in each.wrong.items()} for arm, each in by_arm.items()} == {
        "whole": {"retrieved": 1},
        "forgets": {"never stored": 2},
        "misses": {"not retrieved": 2},
        "packs": {"unknown": 2},
        "finds": {"retrieved": 1},
    }
    # Three sessions at 180 tokens each, against 458 that each question saves.
    finds, whole = by_arm["finds"], by_arm["whole"]
    assert (finds.writing.tokens, whole.using.tokens - finds.using.tokens, finds.pays_back_at) == (
        540,
        458,
        2,
    )
    assert [(each.tag, each.mean) for each in shown.by_tag if each.arm == "finds"] == [
        ("easy", 1),
        ("hard", 0),
    ]
    recalled = transcript(evidence, "default/misses/1/easy").recall.lines
    assert [(each.task, each.text) for each in recalled] == [("session-2", HATS)]
    lab.cli("report", "latest", "-o", "report.md")
    assert "finds pays back its writing at 2 questions" in (lab.root / "report.md").read_text()


@pytest.mark.long
@pytest.mark.parametrize(("failing", "errors"), [("pear", ["a", "b"]), ("First?", ["a"])])
def test_a_gap_in_the_history_is_no_score_and_a_retry_mends_only_what_erred(lab, upstream, failing, errors):
    write_past(lab)
    broken = [True]
    upstream.answer = lambda r: fails(500) if broken and failing.encode() in r.raw else says(r, "ok")
    providers = {"main": upstream.providers["main"] | {"retry_seconds": 0}}
    tasks = [question("a", "First?", "ok"), question("b", "Second?", "ok")]
    results = lab.run(actor=asking(), providers=providers, tasks=tasks)
    assert [each.task for each in results.episodes if each.status == "error"] == errors
    broken.clear()
    again = lab.json("retry", "latest", "--reason", "the provider is back")
    assert [(each["status"], len(each["calls"])) for each in again["episodes"]] == [
        ("passed", 1 + (errors == ["a"])),
        ("passed", 1),
    ]
    assert lab.verify().problems == ()


@pytest.mark.long
def test_a_private_history_is_withheld_from_a_publication(lab):
    write_past(lab)
    arms = {"told": {}, "whole": {"history": "prompt"}}
    lab.run(actor=shell("tee -a notes"), arms=arms, tasks=[question("a", "Well?", "pear")], private=["past"])
    lab.cli("publish", "latest", "-o", lab.root / "out")
    published = lab.json("show", lab.root / "out")
    assert {call["prompt"] for each in published["setup"] for call in each["calls"]} == {WITHHELD}
    assert lab.json("verify", lab.root / "out")["ok"]
    assert not [
        path for path in (lab.root / "out").rglob("*") if path.is_file() and b"felt" in path.read_bytes()
    ]


def test_an_arms_environment_is_laid_over_the_tasks_and_reaches_no_other_arm(lab):
    lab.file("own/given", "")
    own = {"env": {"B": "arm"}, "prepare": ["sh", "-c", "echo made $(ls) > made"]}
    results = lab.run(
        actor=shell("echo $A $B $(ls) $(cat made)"),
        environment={"env": {"A": "study", "B": "study"}},
        arms={"plain": {}, "own": {"environment": own}},
        tasks=[task(files="own")],
    )
    assert sorted(call.response for call in calls(results)) == [
        "study arm given made made\n",
        "study study given\n",
    ]
    assert "differs from that of plain in env and prepare" in json.dumps(
        lab.json("show", "latest")["limitations"]
    )


@pytest.mark.long
@pytest.mark.parametrize(
    ("cli", "settings", "path"),
    [
        (CLAUDE, {"autoMemoryEnabled": True}, ".claude/projects/-workspace/memory/MEMORY.md"),
        (CODEX, {"features": {"memories": True}}, ".codex/memories/memory_summary.md"),
    ],
    ids=["claude-code", "codex"],
)
def test_a_clis_own_memory_in_home_is_seen_written_and_recalled(lab, cli, settings, path):
    lab.file("past/1.txt", PEARS)
    save = f"mkdir -p $(dirname ~/{path}) && echo '{PEARS}' > ~/{path}"
    providers = lab.script({"when": {"step": 0, "prompt": "planted"}, "run": save}, {"say": "No idea."})
    arms = {"own": {"keep_home": True, "actor": {"settings": settings}}}
    lab.run(
        actor=cli, providers=providers, arms=arms, tasks=[question("a", "Well?", "pear", evidence=[PEARS])]
    )
    evidence = lab.catalog.find("latest")
    assert f"~/{path}" in [
        each.path for each in transcript(evidence, "default/own/1/a/setup:session-1").turns[0].home.paths
    ]
    recall = transcript(evidence, "default/own/1/a").recall
    assert ([each.text.lstrip("> ") for each in recall.lines], recall.evidence[0].stage) == (
        [PEARS],
        "retrieved",
    )
