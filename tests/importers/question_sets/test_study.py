import json

import pytest

from sealrun.errors import InputError
from sealrun.importers.locomo.importer import LoCoMo
from sealrun.importers.longmemeval.importer import LongMemEval
from sealrun.importers.question_sets.study import Sample
from sealrun.study.loader import load_study
from tests.support.lab import shell

RAMBLE = "Could you suggest some soups for a cold evening, ideally ones that keep well for a few days? " * 2


def entry(id="q1", kind="temporal-reasoning", **keys):
    marked = {
        "role": "user",
        "content": f"{RAMBLE}By the way, I own 3 kétchup hats. Thanks!",
        "has_answer": True,
    }
    return {
        "question_id": id,
        "question_type": kind,
        "question": "How many hats?",
        "answer": 3,
        "question_date": "2023/05/30 (Tue) 23:40",
        "haystack_dates": ["2023/05/21 (Sun) 09:05", "2023/05/02 (Tue) 02:21"],
        "haystack_sessions": [
            [marked],
            [{"role": "user", "content": "Hello."}, {"role": "user", "content": ""}],
        ],
        "haystack_session_ids": ["answer_1", "other"],
        "answer_session_ids": ["answer_1"],
    } | keys


TALK = {
    "sample_id": "talk",
    "conversation": {
        "speaker_a": "Ann",
        "speaker_b": "Bo",
        **{f"session_{n}_date_time": f"1:56 pm on {n} May, 2023" for n in (2, 10, 11)},
        "session_10": [{"speaker": "Bo", "dia_id": "D10:1", "text": "Look!", "blip_caption": "a red kite"}],
        "session_2": [{"speaker": "Ann", "dia_id": "D2:1", "text": "I ran 12 miles."}],
    },
    "qa": [
        {"question": "How far?", "answer": 12, "category": 4, "evidence": ["D2:1; D10:1", "D"]},
        {"question": "How far did Bo run?", "adversarial_answer": "12", "category": 5, "evidence": ["D2:1"]},
        {"question": "Odd?", "answer": "x", "category": 9},
    ],
    "session_summary": {"session_2_summary": "derived"},
}


def imported(tmp_path, importer, data, name="out"):
    (tmp_path / "in.json").write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    found = importer.write([tmp_path / "in.json"], tmp_path / name)
    return found, load_study(tmp_path / name).manifest.tasks


def sessions(folder):
    return [path.read_text() for path in sorted(folder.iterdir())]


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["[{},\r\n{}]", "{}\n{}\n"])
def test_longmemeval_keeps_its_labels_for_the_judge_however_it_was_saved(tmp_path, saved, form):
    entries = (
        json.dumps(each, ensure_ascii=False) for each in (entry(), entry("q2_abs", answer="Never said."))
    )
    _, (asked, absent) = imported(tmp_path, LongMemEval(), form.format(*entries).encode(saved))
    first, second = sessions(tmp_path / "out" / asked.history)
    assert (first, "kétchup" in second) == ("A conversation on 2023/05/02 (Tue) 02:21:\nuser: Hello.\n", True)
    assert (asked.evidence, "off by one" in asked.reference) == (("By the way, I own 3 kétchup hats.",), True)
    assert (absent.tags, absent.evidence, absent.prompt) == (
        ("temporal-reasoning", "abstention"),
        (),
        asked.prompt,
    )
    assert "cannot be answered" in absent.reference


def test_a_sample_has_as_many_of_each_type_and_grows_by_adding(tmp_path):
    entries = [entry(f"{kind}{n}", kind) for kind in ("a", "b") for n in range(6)]
    small, large, one = (
        imported(tmp_path, LongMemEval(sample=sample), entries, str(n))[0].tasks
        for n, sample in enumerate((Sample(per_type=2), Sample(per_type=4), Sample(("b",))))
    )
    assert ([id[0] for id in small], set(small) < set(large), len(one)) == ([*"aabb"], True, 6)
    with pytest.raises(InputError, match=r"no question of the type c\. It has a and b"):
        imported(tmp_path, LongMemEval(sample=Sample(("c",))), entries)


def test_an_odd_entry_is_named_and_the_rest_is_written(tmp_path):
    entries = [entry(), entry(), entry("x", haystack_dates=["soon", "later"]), entry("y", answer=None), 7]
    found, _ = imported(tmp_path, LongMemEval(), entries)
    assert (found.tasks, list(found.skipped)) == (("q1",), [f"entry {n}" for n in (2, 3, 4, 5)])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (json.dumps([entry(), entry("q2")]).encode()[:-30], "after its first 1 entries"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"", "not valid JSON|holds no question"),
        ([TALK], "holds no question of LongMemEval"),
    ],
)
def test_a_file_that_cannot_be_read_whole_writes_nothing(tmp_path, data, words):
    with pytest.raises(InputError, match=words):
        imported(tmp_path, LongMemEval(), data)
    assert not (tmp_path / "out").exists()


def test_locomo_shares_one_history_and_never_scores_the_adversarial_answer(tmp_path):
    found, (far, trap) = imported(tmp_path, LoCoMo(), [TALK])
    assert sessions(tmp_path / "out" / far.history) == [
        "A conversation at 1:56 pm on 2 May, 2023:\nAnn: I ran 12 miles.\n",
        "A conversation at 1:56 pm on 10 May, 2023:\nBo: Look! [shares a red kite]\n",
    ]
    assert (far.cluster_name, len(far.evidence), trap.evidence) == (trap.cluster_name, 2, ())
    assert (far.checks[0].run[-2:], trap.checks[0].run[-1]) == (("single-hop", "12"), "adversarial")
    assert (list(found.skipped), found.losses[-1].tasks) == (["talk-3"], ("talk-1",))


@pytest.mark.engine
@pytest.mark.long
def test_locomo_is_scored_by_type(lab):
    imported(lab.root, LoCoMo(), [TALK], "study")
    lab.run(
        actor=shell("grep -o '12 miles' || echo Not mentioned"),
        arms={"none": {"history": "none"}, "whole": {"history": "prompt"}, "dies": {"actor": shell("false")}},
        tasks="tasks.jsonl",
        analysis={"primary": "score:f1"},
    )
    assert [
        (each["tag"], each["arm"], round(each["mean"], 2)) for each in lab.json("show", "latest")["by_tag"]
    ] == [
        ("adversarial", "none", 1),
        ("adversarial", "whole", 0),
        ("adversarial", "dies", 0),
        ("single-hop", "none", 0),
        ("single-hop", "whole", 0.67),
        ("single-hop", "dies", 0),
    ]
