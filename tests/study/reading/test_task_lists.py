import json

import pytest

from sealrun.study.loader import load_study
from tests.support.lab import Lab, outcomes, shell
from tests.support.study_folder import CHECK, problems, study

DEFAULTS = {"checks": [CHECK]}
CSV = 'id,prompt,checks.tests.run,checks.tests.seconds\n007,"Say é, then\nstop.","[sh, t.sh]",5\nb,null,,\n'
TESTS = {"id": "tests", "run": ["sh", "t.sh"], "seconds": 5}
TASKS = [{"id": "007", "prompt": "Say é, then\nstop.", "checks": [TESTS]}, {"id": "b", "prompt": "null"}]
JSONL = "\n".join(map(json.dumps, TASKS))
SEMICOLONS = 'Tasks;;\n\nID;Prompt;Checks.tests.Run;checks.tests.seconds;x-note\n007;"Say é, then\nstop.";[sh, t.sh];5;hard\n;;;;\nb;null\n'  # fmt: skip  # noqa: E501


def tasks_of(folder, contents, tasks):
    return load_study(study(folder, contents, tasks=tasks, task_defaults=DEFAULTS)).manifest.tasks


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CSV),
        ("t.csv", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("t.csv", SEMICOLONS),
        ("t.tsv", SEMICOLONS.replace(";", "\t").encode("utf-16")),
        ("t.jsonl", JSONL),
        ("t.jsonl", JSONL.replace("\n", "\r\n\r\n").replace('"b"', '"b", "checks": null, "x-n": 1')),
        ("t.json", json.dumps(TASKS, indent=2)),
    ],
)
def test_a_list_gives_the_same_tasks_as_the_manifest_would(tmp_path, name, content):
    listed = tasks_of(tmp_path / "listed", {name: content}, name)
    assert listed == tasks_of(tmp_path / "inline", {}, TASKS)
    assert [task.checks[0].id for task in listed] == ["tests", "c"]


@pytest.mark.parametrize(
    ("name", "content", "start"),
    [
        ("t.csv", 'id,prompt\na,"one\ntwo"\nb c,Go\n', "t.csv:4: `id` cannot be `b c`"),
        ("t.csv", "Title\nid,promt\na,Go\n", "t.csv:2: the column `promt` has the unknown key"),
        ("t.csv", "id,prompt\na,Go, now\n", "t.csv:2: a cell of this row is under no column"),
        ("t.csv", 'id,prompt\na,"Go\nb,Stop\n', "t.csv:2: a quote in this row is never closed"),
        ("t.csv", "id,prompt,Prompt\na,b,c\n", "t.csv:1: the column `Prompt` gives the same key"),
        ("t.csv", "id,prompt\na,Go\nA,Go\n", "t.csv:3: duplicate task `A`, first on line 2"),
        ("t.jsonl", JSONL + '\n\n{"id": "c", "prompt_file": "no"}', "t.jsonl:4: the file `no` does not"),
        ("t.jsonl", JSONL + '\n{"id": "c",\n', "t.jsonl:3: this is not valid JSON"),
    ],
)
def test_a_fault_names_the_lists_own_line(tmp_path, name, content, start):
    [found] = problems(study(tmp_path, {name: content}, tasks=name, task_defaults=DEFAULTS))
    assert found.startswith(start)


def test_a_fault_in_the_defaults_is_shown_once_in_the_manifest(tmp_path):
    defaults = DEFAULTS | {"cluster": "a b"}
    [found] = problems(study(tmp_path, {"t.jsonl": JSONL}, tasks="t.jsonl", task_defaults=defaults))
    assert found.startswith("study.yaml:")
    assert "`cluster`" in found


def test_a_folder_stands_for_its_tasks_keys(tmp_path):
    contents = {f"tasks/t10/{part}/f": "x" for part in ("files", "hidden", "solution", "arms/only")}
    contents |= {"tasks/t10/prompt.md": "Go.", "tasks/t10/task.yaml": "checks: [{id: c, run: [sh, f]}]"}
    contents |= {"tasks/t2/task.yaml": "prompt_file: ../_shared/p.md", "tasks/_shared/p.md": "Go."}
    first, second = tasks_of(tmp_path, contents, "tasks")
    assert (first.id, first.prompt_file) == ("t2", "tasks/_shared/p.md")
    paths = [second.files, second.checks[0].files, second.solution.files, second.arms["only"].files]
    assert paths == [f"tasks/t10/{part}" for part in ("files", "hidden", "solution", "arms/only")]


@pytest.mark.engine
@pytest.mark.parametrize("name", ["t.csv", "tasks"])
def test_a_list_is_frozen_verified_and_kept_from_the_actor(tmp_path, name):
    lab = Lab(tmp_path)
    path, text = ("t.csv", "id,prompt\na,Go\n") if name == "t.csv" else ("tasks/a/task.yaml", "prompt: Go\n")
    lab.file(path, text)
    actor = shell(f"test -e {name} || echo ok")
    first = lab.run(actor=actor, files=".", tasks=name, task_defaults=DEFAULTS)
    assert outcomes(first)["a"][0] == "passed"
    lab.file(path, text + "\n")
    assert lab.run().bundle != first.bundle
