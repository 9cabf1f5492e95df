"""promptfoo's files."""

import shutil

import pytest

from sealrun.errors import InputError
from sealrun.importers.evals.promptfoo.templates import render
from sealrun.importers.evals.tasks import withhold_answers
from tests.support.evals import SKILL, imported, promptfoo

OK = {"type": "contains", "value": "ok"}
PYTHON = "import re\nreturn {'pass': True, 'score': len(re.findall(context['vars']['w'], output)) / 4}"


def asserting(tmp_path, *asserts, files=None, node_image=None, **keys):
    tests = [{"vars": {"w": "x"}, "assert": asserts, **keys}]
    return imported(promptfoo(tmp_path, files, tests=tests), tmp_path, node_image=node_image)


@pytest.mark.parametrize(
    ("kind", "value", "passing", "failing"),
    [
        ("equals", "a.b", ["a.b"], ["a.b\n", " a.b", "axb"]),
        ("equals", " two  spaces\n\n #\x85 ", [" two  spaces\n\n #\x85 "], ["two  spaces"]),
        ("equals", {"a": [1]}, ['{ "a": [1.0] }'], ['{"a": [true]}', "no"]),
        ("contains", 3.0, ["3!"], ["2"]),
        ("contains", "null", ["null"], [""]),
        ("not-contains", "{{w}}y", ["y"], ["xy"]),
        ("icontains", "Été (1)", ["éTÉ (1)"], ["ete (1)"]),
        ("contains-any", 'a, "b,c"', ["a", "b,c"], ["b"]),
        ("icontains-all", ["a", "b"], ["B A"], ["a"]),
        ("not-contains-all", ["a", "b"], ["a"], ["a b"]),
        ("starts-with", "a", ["ab"], ["b\na"]),
        ("regex", r"^\d+(?= cm$)", ["12 cm"], ["12 cm\n", "١٢ cm"]),
        ("is-json", None, [" [1] "], ["NaN", "```json\n{}\n```"]),
        ("contains-json", None, ['So: {"a": {}}.'], ["{a}"]),
        ("python", "output.count('{{w}}') - 1", ["xx"], ["x"]),
        ("not-python", "json.loads(output)", ["false"], ["true", "raises"]),
        ("python", "file://check.py:even", ["xx"], ["x"]),
    ],
)
def test_an_assert_keeps_its_meaning(tmp_path, kind, value, passing, failing):
    files = {"check.py": "def even(output, context):\n    return len(output) % 2 == 0\n"}
    study = asserting(tmp_path, {"type": kind, "value": value}, files=files)
    assert [text for text in passing + failing if study.passes(text)] == passing


def test_a_threshold_weighs_the_scores(tmp_path):
    study = asserting(tmp_path, OK, {"type": "python", "value": PYTHON, "weight": 3}, threshold=0.6)
    assert [study.passes(text) for text in ("ok x", "ok xx", "xxx", "xxxx")] == [False, True, False, True]


def test_a_set_has_its_own_threshold_and_a_weight_of_0_only_measures(tmp_path):
    either = {"type": "assert-set", "threshold": 0.5, "assert": [OK, {"type": "contains", "value": "fine"}]}
    study = asserting(tmp_path, either, {"type": "contains", "value": "never", "weight": 0})
    assert [study.passes(text) for text in ("ok", "fine", "never")] == [True, True, False]
    assert [check.counts for check in study.task().checks] == [False, True]


def test_a_rubric_is_reviewed_and_cannot_be_weighed(tmp_path):
    study = asserting(tmp_path, OK, {"type": "llm-rubric", "value": "Names {{w}}."}, threshold=0.5)
    assert study.task().reference == "1. The agent's answer meets this: Names x."
    assert study.lost("Every assert must pass") == ("test-1",)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_javascript_runs_in_the_image_that_was_named(tmp_path):
    code = "console.log('noise');\nreturn output.split(context.vars.w).length / 10;"
    study = asserting(tmp_path, {"type": "javascript", "value": code, "threshold": 0.3}, node_image="mine:1")
    assert study.task().environment.image == "mine:1"
    assert "node --version" in study.task().environment.prepare[-1]
    assert [study.passes(text) for text in ("x", "xx")] == [False, True]


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"type": "javascript", "value": "true"}, "--node-image"),
        ({"type": "python", "value": "import numpy\nreturn True"}, "imports `numpy`"),
        ({"type": "python", "value": "context['providerResponse']"}, "reads `providerResponse`"),
        ({"type": "python", "value": "file://../outside.py"}, "leads outside"),
        ({"type": "similar", "value": "x"}, "`similar` is left out"),
        ({"type": "cost", "threshold": 1}, "Add `prices`"),
        ({"type": "skill-used", "value": "gone"}, "no arm has the skill"),
        (OK | {"transform": "output.trim()"}, "`transform`"),
    ],
)
def test_an_assert_that_cannot_is_named(tmp_path, keys, why):
    study = asserting(tmp_path, OK, keys, files={"../outside.py": ""})
    assert (len(study.task().checks), study.lost(why)) == (1, ("test-1",))


def test_prompts_lists_defaults_files_and_references_are_expanded(tmp_path):
    keys = {
        "prompts": ["file://prompts.txt"],
        "defaultTest": {"vars": {"end": "file://end.txt"}, "assert": [{"$ref": "#/assertionTemplates/ok"}]},
        "assertionTemplates": {"ok": OK},
        "tests": [{"description": "Two words", "vars": {"w": ["a", "b"]}}, "file://more/*.jsonl"],
    }
    files = {
        "prompts.txt": "Say {{w}}{{end}}\n---\nShout {{ w | upper }}\n",
        "end.txt": "!\n",
        "more/t.jsonl": '{"vars": {"w": ["c", "d"]}, "options": {"disableVarExpansion": true}}\n',
    }
    study = imported(promptfoo(tmp_path, files, **keys), tmp_path)
    found = {study.prompt(task.id): task.cluster for task in study.manifest.tasks}
    assert found == dict.fromkeys(["Say a!", "Shout A", "Say b!", "Shout B"], "test-1") | {
        "Say c,d!": "test-2"
    }
    assert "`upper`" in study.imported.skipped["more/t.jsonl:1"]
    assert all(study.passes("ok", id) and not study.passes("no", id) for id in study.imported.tasks)


def test_a_sheet_as_a_spreadsheet_saves_it(tmp_path):
    rows = [
        "My tests",
        "q;__expected1;__expected2;__suffix",
        "One;note: 1;;?",
        "Two;icontains:b;grade:Is kind.;",
    ]
    files = {"t.csv": "\r\n".join(rows).encode("utf-8-sig")}
    study = imported(promptfoo(tmp_path, files, prompts=["{{q}}"], tests="file://t.csv"), tmp_path)
    assert (study.prompt("test-1"), study.passes("note: 1"), study.passes("1")) == ("One?", True, False)
    assert study.passes("B", "test-2")
    assert "Is kind." in study.task("test-2").reference


def test_a_file_of_tests_with_none_in_it_is_named(tmp_path):
    study = imported(promptfoo(tmp_path, {"t.csv": "q\n"}, tests=[{"assert": [OK]}, "t.csv"]), tmp_path)
    assert study.lost("t.csv has no test") == ()


def test_each_working_folder_is_an_arm_with_no_answers_in_it(tmp_path, monkeypatch):
    monkeypatch.setenv("OLD", "new")
    providers = [
        {"id": "sdk", "label": "v1", "config": {"working_dir": '{{ env.OLD | default("old") }}'}},
        {"sdk": {"label": "v2", "config": {"working_dir": "new", "model": "m"}}},
    ]
    files = {
        "old/a.j2": "{{ x }}",
        "new/.claude/skills/ascii-tables/SKILL.md": SKILL,
        "new/.claude/skills/ascii-tables/evals/evals.json": "[]",
        "new/.env": "A=1",
        "new/tests.yaml": "- assert: [{type: skill-used, value: ascii-tables}]",
    }
    study = imported(promptfoo(tmp_path, files, providers=providers, tests="new/tests.yaml"), tmp_path)
    assert study.files("arms") == {"v1/a.j2.j2", "v2/.claude/skills/ascii-tables/SKILL.md"}
    assert (study.manifest.actor.cli, study.imported.measuring) == ("claude-code", ("test-1",))
    assert study.task().checks[0].used_skill == "ascii-tables"
    assert study.lost("`config.model`") == ()


def test_a_file_in_a_skill_compares_that_skill_and_is_not_copied_with_it(tmp_path):
    files = {"SKILL.md": f"{SKILL}See styles.json.", "styles.json": "{}", "wanted.txt": "ok"}
    tests = [{"vars": "file://styles.json", "assert": [OK | {"value": "file://wanted.txt"}]}]
    config = promptfoo(tmp_path, files, tests=tests)
    study = imported(config, tmp_path)
    assert list(study.manifest.arms) == ["without", "with"]
    assert {name.rpartition("/")[2] for name in study.files("arms")} == {"SKILL.md", "styles.json"}
    shutil.copytree(config.parent, tmp_path / "draft/arms/with/suite")
    (note,) = withhold_answers(config.parent, tmp_path / "draft", "codex")
    assert note.startswith("Left out promptfooconfig.yaml, wanted.txt, so")


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"tests": "file://make.py:tests"}, "none runs on the host"),
        ({"tests": "https://example.org/t.csv"}, "nothing is fetched"),
        ({"tests": "file://../*"}, "leads outside"),
        ({"tests": [{"vars": {"a": "file:///etc/passwd"}}]}, "leads outside"),
        ({"tests": [{"$ref": "#/tests"}]}, "go round"),
        ({"tests": [{"vars": {name: list("12345") for name in "abcdefghij"}}]}, "over 10,000 tests"),
        ({"tests": [{"options": {"transform": "output.x"}}]}, "`transform`"),
        ({"prompts": ['[{"role": "system", "content": "Hi."}]']}, "a conversation"),
        ({"prompts": ["{{ env.HOME }}"]}, "no variable of the host"),
        ({"prompts": ["{{ typo }}"]}, "`typo`, which has no value"),
        ({"providers": [{"id": "a", "config": {"working_dir": ".."}}]}, "leads outside"),
    ],
)
def test_what_would_run_or_read_on_the_host_is_refused(tmp_path, keys, why):
    with pytest.raises(InputError, match=why):
        imported(promptfoo(tmp_path, **keys), tmp_path)


def test_a_template_is_filled_in_as_nunjucks_does():
    template = (
        "{% for x in xs %}{{loop.index}}={{x.a}} {% endfor %}{% if none %}{{ yes }}{% endif %}{{xs|dump}}\n"
    )
    values = {"xs": [{"a": 1.0}, {"a": None}], "empty": [], "yes": True}
    assert render(template.replace("none", "empty"), values) == '1=1 2= true[{"a":1.0},{"a":null}]\n'


@pytest.mark.parametrize(
    "template",
    [
        "{{ ''.__class__ }}",
        "{{ range(9) }}",
        "{{ 9 ** 9 ** 9 }}",
        "{% include '/etc/passwd' %}",
        "{% for a in xs %}" * 6 + "{% endfor %}" * 6,
        "{% for a in xs %}{% for b in xs %}{{ long }}{% endfor %}{% endfor %}",
    ],
)
def test_a_template_can_neither_run_code_nor_grow_without_end(template):
    with pytest.raises(InputError, match="template"):
        render(template, {"xs": [0] * 100, "long": "x" * 1000})
