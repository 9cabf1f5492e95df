"""Which edits to a study stand in the way of reusing a chain."""

import pytest

from sealrun.base.bundled import this_build
from sealrun.base.records import digest_of, encode
from sealrun.store.objects.interface import MemoryObjects
from sealrun.study.frozen.freeze import Contents, Freeze, commit_private
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.pins import ImagePin
from sealrun.study.frozen.rule_versions import CURRENT_RULES, FIRST_RULES
from sealrun.study.frozen.schedule import make_schedule
from sealrun.study.inputs.profile_templates import render
from sealrun.study.inputs.stored_files import read_inputs
from sealrun.study.loader import load_study
from sealrun.supervisor.freezing.freeze import _launch
from sealrun.supervisor.reuse.chain_inputs import ChainInputs
from tests.support.lab import asking, task

CHECKS = [{"id": "tests", "run": ["sh", "check.sh"], "files": "hidden"}]
FILES = {
    "work/code": "1",
    "work/SKILL.md": "1",
    "hidden/check.sh": "true",
    "model.yaml": '{"rules": [{"say": "ok"}]}',
}
STUDY = {
    "actor": asking(),
    "providers": {"main": {"script": "model.yaml"}},
    "files": "work",
    "arms": {"without": {"remove": ["SKILL.md"]}, "with": {}},
    "tasks": [task(checks=CHECKS)],
    "private": ["hidden", "work"],
}


def image(name):
    return ImagePin(id=digest_of(name), architecture="amd64", origin="built", reference="base")


def frozen(lab, files=(), keys=(), fields=()):
    for name, content in (FILES | dict(files)).items():
        lab.file(name, content)
    lab.write(**STUDY | dict(keys))
    study, objects = load_study(lab.study), MemoryObjects()
    manifest, inputs = study.manifest, read_inputs(study, objects, ())
    contents = Contents(inputs=inputs, rendered=render(manifest, inputs, objects))
    freeze = Freeze(
        sealrun=this_build(),
        git=None,
        manifest_file="study.yaml",
        manifest=manifest,
        contents=commit_private(contents, manifest, objects),
        image=image(b"one"),
        launches={arm: _launch(manifest.actor_of(arm), {}, inputs, objects) for arm in manifest.arms},
        schedule=make_schedule(manifest),
        rules=CURRENT_RULES,
    )
    return ChainInputs(FrozenStudy(objects.put(encode(freeze.model_copy(update=dict(fields)))), objects))


@pytest.mark.parametrize(
    ("edit", "reasons"),
    [
        ({}, ()),
        ({"files": {"work/SKILL.md": "2"}}, ()),
        ({"keys": {"repetitions": 3, "question": "Why?", "schedule": {"seed": 7}, "private": []}}, ()),
        ({"files": {"work/code": "2"}}, ("files",)),
        ({"files": {"hidden/check.sh": "false"}}, ("hidden",)),
        ({"files": {"model.yaml": '{"rules": [{"say": "no"}]}'}}, ("provider",)),
        ({"keys": {"tasks": [task(prompt="Stop.", checks=CHECKS)]}}, ("prompt",)),
        ({"keys": {"tasks": [task(checks=[CHECKS[0] | {"seconds": 5}])]}}, ("checks",)),
        ({"keys": {"tasks": [task("renamed", checks=CHECKS)]}}, ("new",)),
        ({"keys": {"actor": asking() | {"model": "other"}}}, ("actor",)),
        ({"keys": {"limits": {"memory_mb": 100}}}, ("limits",)),
        ({"keys": {"retries": {"attempts": 1}}}, ("limits",)),
        ({"fields": {"image": image(b"two")}}, ("image",)),
        ({"fields": {"rules": FIRST_RULES}}, ("rules",)),
    ],
)
def test_only_what_reaches_the_baseline_keeps_it_from_being_reused(lab, edit, reasons):
    before, after = frozen(lab), frozen(lab, **edit)
    chain = next(c for c in after.study.chains if (c.arm, c.repetition) == ("without", 1))
    assert after.differences(before, chain) == reasons


def test_a_variant_is_what_an_arm_brings_whichever_tasks_it_meets(lab):
    first = frozen(lab).variant("with")
    assert frozen(lab, keys={"tasks": [task(checks=CHECKS), task("more")]}).variant("with") == first
    assert frozen(lab, files={"work/SKILL.md": "2"}).variant("with") != first
