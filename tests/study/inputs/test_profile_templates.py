import shutil

import pytest

from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.study.inputs.profile_templates import render
from sealrun.study.inputs.stored_files import read_inputs
from sealrun.study.loader import load_study
from tests.support.study_folder import CHECK, problems, study

TASKS = [{"id": "t", "prompt_template": "p.txt", "checks": [CHECK]}]


def test_each_profile_is_rendered_from_the_stored_inputs(tmp_path):
    contents = {"p.txt": "{{ team }} {{ vars.team }} {{ criteria }}\n", "w/raw.j2": "{{ no }}"}
    contents |= {"arm/bin/go.j2": "{{ team }}", "arm/raw": "{{ no }}", "own/a.j2": "{{ vars.items }}"}
    profiles = {"A": {"vars": {"team": "<a>", "items": 3}, "files": "own"}, "B": {"vars": {"team": "b"}}}
    study(tmp_path, contents, files="w", tasks=TASKS, profiles=profiles, arms={"x": {"files": "arm"}})
    (tmp_path / "arm/bin/go.j2").chmod(0o755)
    loaded, objects = load_study(tmp_path), MemoryObjects()
    inputs = read_inputs(loaded, objects, [])
    shutil.rmtree(tmp_path)

    rendered = render(loaded.manifest, inputs, objects)

    def files(profile, folder):
        entries = trees.walk(objects, rendered[profile].folders[folder])
        return {path: (objects.read(e.digest), e.mode) for path, e in entries if e.kind == "file"}

    assert objects.read(rendered["A"].prompts["p.txt"].popitem()[1]) == b"<a> <a> {}\n"
    assert files("A", "own") == {"a": (b"3", 0o644)}
    assert files("B", "arm") == {"bin/go": (b"b", 0o755), "raw": (b"{{ no }}", 0o644)}
    assert list(rendered["B"].folders) == ["arm"]


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{{ vars.taem }}", "Did you mean `team`?"),
        ("{% if %}", "not valid"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ team.__class__ }}", "may not"),
        ("{% include 'study.yaml' %}", "cannot include"),
        ("{{ team * 10**10 }}", "16 MiB"),
        ("{{ team.upper }}", "prints a method"),
        ("{{ [1, 2] | random }}", "random"),
    ],
)
def test_a_template_error_has_its_file_and_line(tmp_path, template, words):
    profiles, arms = {"P": {"vars": {"team": "a"}}}, {"x": {"files": "arm"}}
    (message,) = problems(study(tmp_path, {"arm/a.j2": f"Hello\n{template}"}, profiles=profiles, arms=arms))
    assert message.startswith("arm/a.j2:2: ")
    assert words in message


def test_a_template_cannot_replace_its_neighbour(tmp_path):
    study(tmp_path, {"arm/a": "", "arm/a.j2": ""}, arms={"x": {"files": "arm"}})
    assert "`arm/a.j2` would replace `a`" in problems(tmp_path)[0]
