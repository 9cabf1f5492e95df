"""Planned looks: where they fall, and when one ends a run."""

from types import SimpleNamespace

import pytest

from sealrun.analysis.stopping import looks_from, stops_at
from sealrun.study.frozen.looks import planned_looks
from sealrun.study.frozen.rule_versions import CURRENT_RULES
from sealrun.study.frozen.schedule import make_schedule
from tests.support.outcomes import made, tasks


def frozen(pattern, count=100, repetitions=1, **analysis):
    """`pattern` gives the blocks' outcomes in the order of the schedule, over and over."""
    keys = {"tasks": tasks(count), "repetitions": repetitions, "analysis": {"looks": 5} | analysis}
    pattern, names = pattern.split(), "abc"[: len(pattern.split()[0])]
    manifest, _ = made(dict.fromkeys(names, "P" * count * repetitions), **keys)
    blocks = make_schedule(manifest)
    outcome = {
        (b.chains[0].tasks[0], b.chains[0].repetition): pattern[n % len(pattern)]
        for n, b in enumerate(blocks)
    }
    places = [(task.id, n + 1) for task in manifest.tasks for n in range(repetitions)]
    _, document = made({arm: [outcome[each][n] for each in places] for n, arm in enumerate(names)}, **keys)
    study = SimpleNamespace(manifest=manifest, blocks=blocks, freeze=SimpleNamespace(rules=CURRENT_RULES))
    return study, document.episodes


@pytest.mark.parametrize(
    ("pattern", "analysis", "look"),
    [
        ("FP", {}, 1),
        ("PF", {}, 1),
        ("FP PF", {}, 2),
        ("PP", {}, 4),
        ("FP PP PP PP PP", {}, 3),
        ("FP PE", {}, None),
        ("FP PF FE FE FE", {}, None),
        ("FFP", {}, 1),
        ("PPF", {}, 4),
        ("PP", {"decision": {"max_loss": 0.2}}, 2),
        ("PP", {"decision": {"min_gain": 0.2}}, 2),
        ("FP PF", {"decision": {"max_loss": 0.25}}, None),
        ("FP PF FP", {"decision": {"by": "estimate"}}, None),
    ],
)
def test_a_run_stops_at_the_first_look_that_settles_it(pattern, analysis, look):
    study, episodes = frozen(pattern, **analysis)
    early = planned_looks(study.manifest, study.blocks)[:-1]
    assert next((each.number for each in early if stops_at(study, each, episodes)), None) == look


def test_looks_read_whole_clusters_and_share_the_level():
    study, _ = frozen("PP", count=7, repetitions=3)
    looks = planned_looks(study.manifest, study.blocks)
    assert [(look.blocks, look.level) for look in looks] == [
        *((n, 0.0025) for n in (6, 9, 15, 18)),
        (21, 0.04),
    ]
    order = [block.chains[0].tasks[0] for block in study.blocks]
    assert order == [task for task in order[::3] for _ in range(3)]
    assert [look.number for look in looks_from(study, {study.blocks[9].chains[0].id})] == [3, 4, 5]


def test_a_claim_about_these_tasks_runs_each_once_before_any_again():
    study, _ = frozen("PP", count=3, repetitions=5, scope="these_tasks")
    assert [block.chains[0].repetition for block in study.blocks[:4]] == [1, 1, 1, 2]
    assert [look.blocks for look in planned_looks(study.manifest, study.blocks)] == [3, 6, 9, 12, 15]
