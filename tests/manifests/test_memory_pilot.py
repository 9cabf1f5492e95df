"""The bundled memory pilot: where its tasks come from, and that answers follow from what was retrieved."""

import json
import re
import shlex
import shutil

import pytest

from sealrun.base import bundled
from sealrun.report.content.inspection.transcripts import transcript
from tests.support.lab import calls

FOLDER = bundled.folder("manifests") / "memory-pilot"
README = (FOLDER / "README.md").read_text()
ARMS = {"summary", "archive", "pager", "pager-read", "pager-write"}
WHOLE_ARCHIVE = {"archive", "pager", "pager-read"}
# Each question's fact, and the arms that retrieve it.
FACTS = {
    "synthetic-bakery-m53": ("21 days", ARMS),
    "synthetic-bakery-m55": ("16:30", ARMS - {"summary"}),
    "synthetic-bakery-m57": ("35 euros", ARMS),
    "synthetic-library-m53": ("18 days", ARMS),
    "synthetic-library-m55": ("五个开馆日", ARMS - {"summary"}),
    "synthetic-library-m57": ("Harrow Bindery", WHOLE_ARCHIVE),
    "synthetic-sensors-m53": ("45 minutes", WHOLE_ARCHIVE),
    "synthetic-sensors-m55": ("14 centimetres", {"archive", "pager-read"}),
    "synthetic-sensors-m57": ("insurance excess is", set()),
}
SUPERSEDED = {
    ("synthetic-bakery-m55", "summary"): "18:00",
    ("synthetic-sensors-m53", "pager-write"): "90 minutes",
}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def requests_by_call(lab):
    """Decoded, so that Chinese is found however it was escaped."""
    run = lab.catalog.find("latest")
    return {
        entry.call: json.dumps([json.loads(lab.read(e.request)) for e in entry.exchanges], ensure_ascii=False)
        for chain in run.study.chains
        for entry in run.journal(chain).events
        if entry.kind == "receipt"
    }


def test_the_readmes_command_writes_the_bundled_tasks(lab):
    command = re.search(r"^sealrun (import history histories/[^`]+)", README, re.MULTILINE)[1]
    places = {"histories/*.jsonl": sorted(FOLDER.glob("histories/*.jsonl")), ".": [lab.study]}
    words = shlex.split(command.replace("\\\n", " "))
    lab.cli(*(each for word in words for each in places.get(word, [word])))
    assert contents(lab.study / "tasks") == contents(FOLDER / "tasks")


def test_the_script_holds_no_answer():
    script = (FOLDER / "model.yaml").read_text()
    assert [fact for fact, _ in FACTS.values() if fact in script] == []


@pytest.mark.engine
@pytest.mark.long
def test_an_answer_has_the_fact_exactly_when_its_requests_do(lab):
    shutil.copytree(FOLDER, lab.study)
    results = lab.run()
    episodes = [episode for episode in results.episodes if not episode.is_setup]
    assert [(episode.status, episode.answer) for episode in episodes] == [("answered", "complete")] * 45
    assert not [call.cause for call in calls(results) if call.cause]

    requests = requests_by_call(lab)
    knowing = {task: set() for task in FACTS}
    for episode in episodes:
        [call], fact, cell = episode.calls, FACTS[episode.task][0], (episode.task, episode.arm)
        sent, answer = requests[call.id], call.response
        assert (fact in answer) == (fact in sent), (cell, answer)
        if fact in answer:
            knowing[episode.task].add(episode.arm)
            source = re.search(r"\[\w+\]$", answer.strip())[0]
            assert source in sent or source == "[summary]"
        else:
            assert SUPERSEDED.get(cell, "I do not know") in answer, cell
        if episode.arm == "pager":
            pages = json.loads((FOLDER / "tasks" / episode.task / "files/context.json").read_text())["pages"]
            assert 0 < sum(f"[{page['id']}]" in sent for page in pages) < len(pages)
    assert knowing == {task: arms for task, (_, arms) in FACTS.items()}
    check_review(lab, {episode.id: episode for episode in episodes}, knowing)
    (turn,) = transcript(lab.catalog.find("latest"), "default/pager-read/1/synthetic-sensors-m55").turns
    assert [event.text.split()[0] for event in turn.events] == ["memory_search", "memory_open"]
    assert "14 centimetres" in turn.events[1].output


def check_review(lab, episodes, knowing):
    """Part of the test above, so that the pilot is run once."""
    lab.cli("review", "latest")
    lab.cli("audit", "latest")
    review, audit = lab.json("show", "latest")["reviews"]
    scores = {(j["episode"], j["reviewer"]): j["verdicts"]["answer/correctness"] for j in review["judgments"]}
    assert set(scores) == {(episode, name) for episode in episodes for name in ("strict", "lenient")}
    for episode in episodes.values():
        is_right = episode.arm in knowing[episode.task] or not knowing[episode.task]
        assert scores[episode.id, "strict"]["value"] == ("2" if is_right else "0"), episode.id
        if (episode.task, episode.arm) in SUPERSEDED:
            assert scores[episode.id, "lenient"]["value"] == "2"
    assert any(score["reason"] == "the reply is not one whole JSON object" for score in scores.values())

    used = {
        episodes[j["episode"]].task: j["verdicts"]["transcript/used"]["value"] for j in audit["judgments"]
    }
    from_a_write = {"synthetic-bakery-m55", "synthetic-library-m55", "synthetic-sensors-m53"}
    assert used == {task: "pass" if task in from_a_write else "fail" for task in FACTS}
    assert lab.verify().problems == ()
