"""evals.json and trigger sets."""

import json

import pytest

from sealrun.errors import InputError
from sealrun.importers.evals.tasks import has_evals, write_tasks
from tests.support.evals import SKILL, imported, skill
from tests.support.study_folder import write

CASE = {"id": 1, "prompt": "Draw it.", "expected_output": "A table.", "expectations": ["It has a border."]}
OTHER = {
    "id": "1",
    "question": "Draw it.",
    "ground_truth": "A table.",
    "expected_behavior": "It has a border.",
}
NAMED = {"prompt": "Draw it.", "expected_output": "A table.", "assertions": [{"text": "It has a border."}]}
QUERIES = [{"query": f"Query {n}.", "should_trigger": n < 3} for n in range(5)]


def measures(task):
    return {(c.used_skill or c.ran_command, c.negate) for c in task.checks if not c.counts}


@pytest.mark.parametrize("evals", [{"skill_name": "x", "evals": [CASE]}, [OTHER], {"cases": [NAMED]}, OTHER])
def test_every_shape_gives_the_same_task(tmp_path, evals):
    study = imported(skill(tmp_path, evals), tmp_path)
    task = study.task("eval-1")
    assert (study.prompt(), task.judged_by) == ("Draw it.", "review")
    assert task.reference == "1. It has a border.\n\nAs background, a good result:\nA table."
    assert measures(task) == {("ascii-tables", False)}
    assert list(study.manifest.arms) == ["without", "with"]
    assert study.manifest.analysis.primary == "review:expectations/work/score/judge"
    assert not [name for name in study.files("arms") if "evals" in name]


def test_a_first_draft_is_judged_by_its_description(tmp_path):
    study = imported(skill(tmp_path, [{"prompt": "Draw it.", "expected_output": "A table."}]), tmp_path)
    assert study.task().reference == "1. A table."


def test_what_only_the_treated_arm_could_meet_is_measured_and_never_reviewed(tmp_path):
    unfair = ["Reads SKILL.md", "The skill is triggered", "Routes to ascii-tables", "Ran draw_table.py"]
    fair = ["It suits the reader's skill level", "It lists her skills"]
    case = CASE | {"expectations": unfair + fair, "expected_output": "It uses the skill. It has two rows."}
    study = imported(skill(tmp_path, [case]), tmp_path)
    assert study.task().reference == (
        f"1. {fair[0]}\n2. {fair[1]}\n\nAs background, a good result:\nIt has two rows."
    )
    assert measures(study.task()) == {("ascii-tables", False), (r"draw_table\.py", False)}
    assert study.lost("about the skill itself") == ("eval-1",)
    assert "# Not counted: Reads SKILL.md\n" in (study.folder / "tasks/eval-1/task.yaml").read_text()


@pytest.mark.parametrize(
    ("keys", "quiet"),
    [
        ({"expected_skill": None}, True),
        ({"expected_skill": "ascii-tables"}, False),
        ({"should_trigger": "False"}, True),
        ({"expectations": ["The agent did not read skills/ascii-tables/SKILL.md"]}, True),
        ({"expectations": ["The ascii-tables skill is NOT loaded"]}, True),
        ({"expectations": ["Does not invoke the pie-charts skill"]}, False),
    ],
)
def test_a_case_says_whether_the_skill_should_fire(tmp_path, keys, quiet):
    assert measures(imported(skill(tmp_path, [CASE | keys]), tmp_path).task()) == {("ascii-tables", quiet)}


def test_typed_statements_become_checks_under_the_one_measure(tmp_path):
    typed = [
        {"text": "Corner", "type": "contains_phrase", "phrase": "+-"},
        {"text": "No key", "type": "not_contains_pattern", "pattern": r"(?i)token=\w+"},
    ]
    study = imported(skill(tmp_path, [CASE, {"id": 2, "prompt": "Go.", "assertions": typed}]), tmp_path)
    assert [study.passes(text, "eval-2") for text in ("+-", "-+", "+- TOKEN=1")] == [True, False, False]
    rubric = study.manifest.review.rubrics["expectations"]
    assert (study.task("eval-2").judged_by, rubric.after_checks, rubric.tasks) == (None, True, ())


def test_trigger_queries_are_in_no_verdict(tmp_path):
    study = imported(skill(tmp_path, [CASE], {"evals/mine.json": json.dumps(QUERIES)}), tmp_path)
    assert study.manifest.review.rubrics["expectations"].tasks == ("eval-1",)
    assert study.imported.measuring == tuple(f"trigger-{n}" for n in range(1, 6))
    assert measures(study.task("trigger-5")) == {("ascii-tables", True)}
    assert not study.task("trigger-1").deciding_checks
    assert study.lost("number of runs") == study.imported.measuring


def test_a_trigger_set_alone_gives_no_verdict(tmp_path):
    folder = skill(tmp_path, [CASE], {"evals/trigger_eval.json": json.dumps(QUERIES)})
    study = imported(folder / "evals/trigger_eval.json", tmp_path)
    assert (study.manifest.repetitions, study.manifest.review.rubrics) == (3, {})
    assert study.lost("gives no verdict") == ()


def test_a_count_keeps_what_counts_and_both_kinds_of_query(tmp_path):
    folder = skill(tmp_path, [CASE], {"evals/trigger_eval.json": json.dumps(QUERIES)})
    tasks = write_tasks(folder, tmp_path / "draft", "codex", 3)
    assert tasks.ids == ("eval-1", "trigger-1", "trigger-4")
    assert {path.name for path in (tmp_path / "draft/tasks").iterdir()} == set(tasks.ids)
    assert has_evals(folder)
    assert not has_evals(write(tmp_path / "bare", {"SKILL.md": SKILL}))


@pytest.mark.parametrize(
    ("prompt", "files", "placed"),
    [
        ("Draw a.csv.", ["evals/files/a.csv", "evals/files/more/b.csv"], {"a.csv", "more/b.csv"}),
        ("Draw it.", ["files\\a.csv"], {"a.csv"}),
        ("Draw `evals/files/a.csv`.", ["evals/files/a.csv"], {"evals/files/a.csv"}),
        ("Draw /workspace/input/more.", ["evals/files/more"], {"input/more/b.csv"}),
        ("Draw ../../a.csv.", ["evals/files/a.csv"], {"a.csv"}),
    ],
)
def test_inputs_lie_where_the_prompt_says(tmp_path, prompt, files, placed):
    inputs = {"evals/files/a.csv": "1", "evals/files/more/b.csv": "2"}
    study = imported(skill(tmp_path, [CASE | {"prompt": prompt, "files": files}], inputs), tmp_path)
    assert study.files("tasks/eval-1/files") == placed


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"files": ["../secret"]}, "leads outside"),
        ({"files": ["evals/link"]}, "leads outside"),
        ({"files": ["evals/evals.json"]}, "the expected answers"),
        ({"files": ["SKILL.md"]}, "the skill itself"),
        ({"files": ["gone.csv"]}, "does not exist"),
        ({"prompt": None}, "no `prompt`"),
        ({"prompt": ["Go."]}, "`prompt` is not text"),
        ({"should_trigger": "maybe"}, "Write true or false"),
    ],
)
def test_a_case_that_cannot_be_right_is_skipped_with_its_line(tmp_path, keys, why):
    folder = skill(tmp_path, [CASE | keys, CASE | {"id": 2}])
    (folder / "evals/link").symlink_to(write(tmp_path, {"secret": "x"}) / "secret")
    result = imported(folder, tmp_path).imported
    assert result.tasks == ("eval-2",)
    assert why in result.skipped["evals/evals.json:2"]


def test_a_key_with_no_counterpart_is_named(tmp_path):
    study = imported(skill(tmp_path, {"judge": "x", "evals": [CASE | {"expectatons": ["Typo."]}]}), tmp_path)
    assert (study.lost("`expectatons`"), study.lost("`judge`")) == (("eval-1",), ())


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"evals": [{"prompt": "Go."', r"evals.json:\d"),
        ("[]", "no list of cases"),
        ('[{"prompt": "A", "prompt": "B"}]', "duplicate key"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)), "aliases"),
    ],
)
def test_a_broken_file_writes_nothing(tmp_path, text, why):
    with pytest.raises(InputError, match=why):
        imported(skill(tmp_path, [], {"evals/evals.json": text}), tmp_path)
    assert not (tmp_path / "study").exists()


def test_the_study_cannot_lie_in_the_skill(tmp_path):
    with pytest.raises(InputError, match="Name a folder outside it"):
        imported(skill(tmp_path, [CASE]), tmp_path / "ascii-tables")
