"""The cases of `claude plugin eval`."""

import json

import pytest

from tests.support.evals import imported, plugin
from tests.support.study_folder import write

SAID = {"type": "regex", "pattern": "done"}


def case(tmp_path, *graders, files=None, **keys):
    text = json.dumps({"name": "c", "execution": {"prompt": "Go."}, "graders": graders, **keys})
    return imported(plugin(tmp_path, {"evals/c/case.yaml": text, **(files or {})}), tmp_path)


def test_a_case_folder_becomes_a_task_and_prompt_md_wins(tmp_path):
    files = {
        "evals/deep/c/case.yaml": "name: old\nruns: 5\nexecution: {prompt: Old., max_turns: 3}",
        "evals/deep/c/prompt.md": "---\r\nname: new\r\nruns: 2\r\nenv: {EVAL_A: 1}\r\n---\r\n\r\nDraw.\r\n",
        "evals/deep/c/graders/said.md": "---\ntype: regex\nflags: i\n---\n^done$\n",
        "evals/deep/c/graders/neat.md": "---\ntype: llm\nfocus: {source: file, path: t.txt}\n---\nNeat.\n",
        "evals/results/run/prompt.md": "Not a case.",
    }
    study = imported(plugin(tmp_path, files), tmp_path)
    task, manifest = study.task("new"), study.manifest
    assert (study.imported.tasks, study.prompt(), task.environment.env) == (
        ("new",),
        "Draw.",
        {"EVAL_A": "1"},
    )
    assert (manifest.actor.cli, manifest.repetitions, manifest.limits.call_seconds) == ("claude-code", 2, 300)
    assert task.reference == "1. Judged on the file t.txt: Neat."
    assert manifest.analysis.primary == "review:expectations/work/success/judge"
    assert [study.passes(text) for text in ("Done", "Done\n")] == [True, False]
    assert study.lost("`max_turns`") == ("new",)


def test_graders_of_the_treated_arm_decide_nothing(tmp_path):
    study = case(
        tmp_path,
        SAID,
        {
            "type": "tool_used",
            "tool": "Skill",
            "input_match": r'"skill"\s*:\s*"kit:ascii-tables"',
            "arm": "both",
        },
        {"name": "own", "type": "regex", "pattern": "plus", "arm": "with-only"},
        {"name": "ran", "type": "tool_used", "tool": "Bash", "input_match": r"draw_table\.py"},
        {"name": "read", "type": "llm", "criteria": "It follows the skill."},
        files={"skills/ascii-tables/scripts/draw_table.py": ""},
    )
    counts = {check.id: check.counts for check in study.task().checks}
    assert counts == {"grader-1": True, "fired-ascii-tables": False, "own": False, "ran": False}
    assert (study.task().reference, study.manifest.analysis.primary) == (None, "passed")
    assert study.lost("`read` is left out") == ("c",)


def test_a_command_that_must_never_run_is_a_negated_check(tmp_path):
    never = {"type": "tool_used", "tool": "Bash", "input_match": "git push", "min": 0, "max": 0}
    (check,) = case(tmp_path, never).task().checks
    assert (check.ran_command, check.negate, check.counts) == ("git push", True, True)


def test_matches_are_counted(tmp_path):
    study = case(tmp_path, SAID | {"match": "count:2"})
    assert [study.passes("done " * n) for n in (1, 2, 3)] == [False, True, False]


def test_only_a_file_that_the_agent_made_exists(tmp_path, monkeypatch):
    grader, files = {"type": "file_exists", "path": "**/*.md"}, {"evals/c/docs/given.md": ""}
    study = case(tmp_path, grader, files=files, context={"add_dirs": ["docs"]})
    monkeypatch.chdir(study.folder / study.task().files)
    assert not study.passes("")
    write(study.folder / study.task().files, {"docs/new.md": ""})
    assert study.passes("")


@pytest.mark.parametrize(
    ("grader", "why"),
    [
        ({"type": "tool_order", "before": "Read", "after": "Edit"}, "`tool_order` has no counterpart"),
        ({"type": "tool_used", "tool": "Edit"}, "the tool `Edit`"),
        ({"type": "tool_used", "tool": "Bash", "min": 2}, "cannot be counted"),
        ({"type": "tool_used", "tool": "Bash", "max": 0}, "cannot be counted"),
        ({"type": "tool_used", "tool": "Bash", "input_match": '"command":"ls'}, "the call's JSON"),
        ({"type": "tool_used", "tool": "Skill", "input_match": "pie"}, "fits no skill"),
        (SAID | {"target": "trace"}, "it looks at `trace`"),
        (SAID | {"pattern": "(?i)done"}, "inline flag"),
        (SAID | {"target": {"source": "file", "path": "../x"}}, "no file in the workspace"),
    ],
)
def test_a_grader_that_would_mean_something_else_is_named(tmp_path, grader, why):
    study = case(tmp_path, SAID, grader)
    assert (len(study.task().checks), study.lost(why)) == (1, ("c",))


def test_a_scaffold_script_is_left_to_the_container_and_gets_no_grader(tmp_path):
    files = {"evals/c/make.sh": f"touch {tmp_path}/ran", "evals/c/graders/g.md": "---\ntype: regex\n---\nok"}
    study = case(tmp_path, files=files, context={"scaffold_script": "make.sh"})
    assert study.task().environment.prepare[-1] == "make.sh"
    assert study.files("tasks/c/files") == {".scaffold/make.sh"}
    assert not (tmp_path / "ran").exists()


def test_a_case_that_resumes_a_conversation_is_skipped(tmp_path):
    study = case(tmp_path, SAID, files={"evals/d/case.yaml": "context: {history_file: h.jsonl}"})
    assert "history_file" in study.imported.skipped["evals/d"]


@pytest.mark.parametrize("named", ["", "quality", "quality/a"])
def test_cases_outside_evals_reach_no_arm(tmp_path, named):
    files = {".claude-plugin/plugin.json": '{"name": "kit", "experimental": {"evals": "./quality"}}'}
    for name in ("quality/a", "quality/b", "more/c"):
        files |= {f"{name}/prompt.md": "Go.", f"{name}/graders/g.md": "---\ntype: llm\n---\nThe answer."}
    study = imported(plugin(tmp_path, files) / named, tmp_path)
    assert study.imported.tasks == (("a",) if named == "quality/a" else ("a", "b"))
    assert study.files("arms/with/plugins/kit") == {
        ".claude-plugin/plugin.json",
        "skills/ascii-tables/SKILL.md",
    }
