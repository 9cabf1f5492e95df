"""Packets of real runs: what they hold, and that the arm is not among it."""

import pytest

from sealrun.judging.blind.packets import MAX_TEXT_CHARACTERS, make_packets
from sealrun.study.manifest.reviews import Rubric
from tests.support.lab import Lab, shell, task

pytestmark = pytest.mark.engine

ACTOR = """
case $(cat) in
  edit) echo mine >> NOTES.md; echo more >> data.json; echo ok ;;
  tell) echo ok, $(find . -name SKILL.md) ;;
  long) echo ok; yes | head -c 120000; echo end ;;
esac
"""


def run(root, with_skill, without):
    lab = Lab(root)
    lab.file("shared/data.json", '[{"id": "m1"}]\n')
    lab.file("arm/NOTES.md", "the arm's secret\n")
    lab.file("arm/skills/tidy/SKILL.md", "Be tidy.\n")
    arms = {with_skill: {"files": "arm"}, without: {}}
    tasks = [task(name, name) for name in ("edit", "tell", "long", "silent")]
    return lab.catalog.find(lab.run(actor=shell(ACTOR), files="shared", arms=arms, tasks=tasks).bundle)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    return run(tmp_path_factory.mktemp("packets"), "left", "right")


def packets(evidence, *judges, blind=True, **keys):
    return make_packets(
        evidence, "r", Rubric(judges=judges, criteria={"c": {"question": "?"}}, **keys), blind
    )


def test_swapping_arm_labels_changes_no_packet(evidence, tmp_path):
    before, after = (
        packets(each, "answer", "diff", "transcript", files=["data.json"], mask_leaks=True).by_episode
        for each in (evidence, run(tmp_path, "right", "left"))
    )
    swapped = {
        n.replace("left", "right") if "left" in n else n.replace("right", "left"): p for n, p in after.items()
    }
    assert len(before) == 6
    assert before == swapped


def test_the_same_work_gives_the_same_packet_whatever_files_the_arm_has(evidence):
    keys = {"tasks": ["edit"], "files": ["data.json"], "cite": True}
    one, other = packets(evidence, "diff", "transcript", **keys).by_episode.values()
    assert one == other
    assert "+mine" in one.judged["diff"]
    assert ' [{"id": "m1"}]\n+more' in one.judged["diff"]
    assert (one.context, one.sources) == ({"prompt": "edit", "data.json": '[{"id": "m1"}]\n'}, ("m1",))
    [open_] = packets(evidence, "diff", blind=False, arms=["left"], **keys).by_episode.values()
    assert "the arm's secret" in open_.judged["diff"]


def test_an_arms_file_is_never_context(evidence):
    made = packets(evidence, "diff", files=["NOTES.md"])
    assert not made.by_episode
    assert all("NOTES.md" in why for why in made.left_out.values())


@pytest.mark.parametrize("mask", [False, True])
def test_a_skill_that_one_arm_has_is_reported_and_can_be_masked(evidence, mask):
    made = packets(evidence, "answer", tasks=["tell"], mask_leaks=mask)
    assert {leak.text: leak.masked for leak in made.leaks} == dict.fromkeys(
        ["skills/tidy/SKILL.md", "SKILL.md", "tidy"], mask
    )
    assert any("tidy" in packet.judged["answer"] for packet in made.by_episode.values()) != mask


def test_an_empty_answer_is_left_out_and_a_long_one_is_cut(evidence):
    made = packets(evidence, "answer", tasks=["long", "silent"], arms=["left"])
    assert list(made.left_out.values()) == ["the answer is empty"]
    [text] = (packet.judged["answer"] for packet in made.by_episode.values())
    assert "characters are cut here]" in text
    assert text.strip().endswith("end")
    assert len(text) < MAX_TEXT_CHARACTERS + 50


def test_the_real_change_comes_first_and_generated_files_are_brief(lab):
    lab.file("start/.gitignore", "ignored/\n")
    lab.file("start/z.py", "old\n")
    lab.file("start/build/kept.js", "")
    noise = "ignored/a.js dist/a.js package-lock.json"
    actor = f"""mkdir ignored dist; for f in {noise}; do seq 30000 > $f; done; seq 4000 > long.txt
        for n in $(seq 40); do seq 900 > build/$n.js; seq 900 > $n.snap; done
        echo fixed > z.py; echo z.py >> .gitignore; echo ok"""
    evidence = lab.catalog.find(lab.run(actor=shell(actor), files="start").bundle)
    (packet,) = packets(evidence, "diff").by_episode.values()
    real, generated = packet.judged["diff"].split("[build output and lock files follow]")
    assert real.index("+fixed") < real.index(".snap") < real.index("build/")
    assert [name for name in noise.split() if name in generated and name not in real] == noise.split()
    assert len(generated) < 1000
