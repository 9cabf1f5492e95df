"""A second `eval` keeps the tasks and the user's edits, and renews the rest. No commit is really tried."""

from dataclasses import replace

import pytest

from sealrun.errors import InputError
from sealrun.importers.commits.importer import Commits
from sealrun.importers.commits.soundness import Proof
from sealrun.importers.eval_study.design import DesignFlags
from sealrun.importers.eval_study.model import ModelFlags
from sealrun.importers.eval_study.request import Request
from sealrun.importers.eval_study.study import EvalWriter
from sealrun.importers.toolchains.toolchain import Flags
from sealrun.study.loader import load_study
from tests.support.histories import CALC, history, unit_test
from tests.support.study_folder import write

SKILL = "---\nname: kit\ndescription: Helps.\n---\nHelp."
LIVE = ModelFlags(base_url="http://127.0.0.1:1/v1")


class Author:
    def __init__(self, root):
        self.repo, self.study, self.searches, self.said = root / "repo", root / "study", 0, []
        history(self.repo, CALC)

    def prove(self, candidates, count, writer):
        self.searches += 1
        return [(each, Proof(turn_green=("a",))) for each in candidates][:count]

    def eval(self, **options):
        request = replace(Request(self.repo / "AGENTS.md", study=self.study), **options)
        EvalWriter(request, Commits(self.prove), self.said.append).write()
        return load_study(self.study).manifest

    def edit(self, name, old, new):
        text = (self.study / name).read_text()
        assert old in text
        (self.study / name).write_text(text.replace(old, new))


@pytest.fixture
def author(tmp_path):
    return Author(tmp_path)


def test_tasks_are_looked_for_again_only_when_a_flag_of_theirs_changes(author):
    author.eval(toolchain=Flags(check="sh t {tests}"))
    (author.repo / "AGENTS.md").write_text("Edited.")
    assert len(author.eval().tasks) == 2
    assert (author.searches, (author.study / "arms/with/AGENTS.md").read_text()) == (1, "Edited.")
    (task,) = author.eval(tasks=1).tasks
    assert (author.searches, task.checks[0].run[-1]) == (2, "sh t tests/test_mul.py")
    assert not (author.study / "earlier").exists()


def test_the_users_edits_stay_and_one_that_must_go_is_kept_aside(author):
    author.eval(model=LIVE)
    author.edit("study.yaml", "call_seconds: 900", "call_seconds: 77  # mine")
    author.edit("study.yaml", "repetitions: 2", "repetitions: 5")
    author.edit("model.yaml", "ls -A", "true")
    assert author.eval(model=LIVE).repetitions == 5
    manifest = author.eval(model=LIVE, design=DesignFlags(repetitions=3))
    assert (manifest.repetitions, manifest.limits.call_seconds) == (3, 77)
    assert "# mine" in (author.study / "study.yaml").read_text()
    assert "ls -A" not in (author.study / "model.yaml").read_text()
    assert "repetitions: 5" in (author.study / "earlier/1/study.yaml").read_text()
    prompt = next(author.study.glob("tasks/*/prompt.md"))
    prompt.write_text("My own words.")
    assert author.eval(new_tasks=True).limits.call_seconds == 77
    assert (author.study / "earlier/1" / prompt.relative_to(author.study)).read_text() == "My own words."


def test_it_takes_over_a_study_that_import_commits_wrote(author):
    Commits(author.prove).write([author.repo], author.study)
    manifest = author.eval()
    assert (author.searches, list(manifest.arms), len(manifest.limitations)) == (1, ["without", "with"], 1)
    assert manifest.arms["without"].remove == ("AGENTS.md",)


def test_it_leaves_a_folder_with_other_things_alone(author):
    with pytest.raises(InputError, match="is in use, and not by `eval`"):
        author.eval(study=author.repo)


def test_a_file_that_quotes_a_solution_is_a_limitation(author):
    line = "return sum(range(first, last + 1))"
    added = {
        "calc.py": f"def span(first, last):\n    {line}\n",
        "tests/test_span.py": unit_test("calc.span(1, 2)"),
    }
    (commit,) = history(author.repo, {"Add up a range of numbers": added})
    assert len(author.eval().limitations) == 1
    (author.repo / "AGENTS.md").write_text(f"We write `{line}`.")
    assert f"quotes code from the solution of {commit[:8]}" in author.eval().limitations[1]


def test_a_budget_in_money_needs_prices_and_gets_them(author):
    with pytest.raises(InputError, match="no price is guessed"):
        DesignFlags(max_cost=5)
    with pytest.raises(InputError, match="Did you mean `input`"):
        DesignFlags(prices="inptu=1,output=2")
    manifest = author.eval(
        model=LIVE, design=DesignFlags(max_cost=5, prices="input=1, cached_input=0.1,output=8")
    )
    assert (manifest.budget.cost, manifest.budget.tokens, manifest.prices["gpt-5.5"].output) == (
        5,
        16_000_000,
        8,
    )


def test_an_edited_model_is_the_one_chosen_and_a_flag_wins_over_it(author):
    author.eval()
    author.edit(
        "study.yaml", "    script: model.yaml", "    base_url: http://127.0.0.1:1/v1\n    headers: {a: b}"
    )
    author.edit("study.yaml", "cli: codex", "cli: claude-code")
    author.said.clear()
    manifest = author.eval()
    assert (manifest.providers["main"].headers, manifest.actor.version) == ({"a": "b"}, "2.1.358")
    assert not [text for text in author.said if "rehearsal" in text]
    assert author.eval().actor == manifest.actor
    assert author.eval(model=ModelFlags(rehearse=True)).providers["main"].script == "model.yaml"
    assert "headers" in (author.study / "earlier/1/study.yaml").read_text()


def test_a_study_written_by_hand_keeps_its_budget_its_model_and_a_further_arm(author):
    text = """# Mine.
format: 1
name: mine
actor: {cli: codex, version: 0.169.0, model: gpt-5, effort: low, provider: main}
providers: {main: {base_url: "http://127.0.0.1:1/v1"}}
arms: {only: {}}
tasks: [{id: t, prompt: Go., checks: [{id: c, response_contains: ok}]}]
budget: {tokens: 1000}
"""
    write(author.study, {"study.yaml": text, "arms/short/AGENTS.md": "Be brief."})
    author.eval()
    author.edit("study.yaml", "arms: {", "baseline: without\narms: {short: {files: arms/short}, ")
    manifest = author.eval(new_tasks=True)
    assert (manifest.budget.tokens, manifest.actor.version, manifest.actor.effort) == (1000, "0.169.0", "low")
    assert list(manifest.arms) == ["short", "without", "with"]
    assert "# Mine." in (author.study / "study.yaml").read_text()


def test_no_task_is_kept_whose_solution_the_treatment_holds(author, monkeypatch):
    monkeypatch.chdir(author.repo)
    own = {"kit/SKILL.md": SKILL, "kit/run.py": "a = 1", "kit/.env": "KEY=1", "tests/test_kit.py": "assert a"}
    (commit,) = history(author.repo, {"Give the kit its own script": own})
    manifest = author.eval(path=author.repo / "kit")
    assert (len(manifest.tasks), [task for task in manifest.tasks if commit[:8] in task.id]) == (2, [])
    assert {path.name for path in author.study.glob("arms/with/**/kit/*")} == {"SKILL.md", "run.py"}
    (author.repo / "SKILL.md").write_text(SKILL)
    with pytest.raises(InputError, match="would have every commit's solution"):
        author.eval(path=author.repo, study=author.study.with_name("other"))


def test_another_repository_gets_tasks_of_its_own(author, tmp_path, monkeypatch):
    write(tmp_path, {"kit/SKILL.md": SKILL})
    history(tmp_path / "second", dict(list(CALC.items())[:2]))
    for folder, tasks in ((author.repo, 2), (tmp_path / "second", 1), (tmp_path, 1)):
        monkeypatch.chdir(folder)
        assert len(author.eval(path=tmp_path / "kit").tasks) == tasks
