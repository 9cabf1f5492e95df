"""`init --with`: the arms differ in the one file or skill, wherever it lies."""

import pytest
from typer.testing import CliRunner

from sealrun.cli.main import app
from sealrun.errors import InputError
from sealrun.study.loader import load_study
from tests.support.repository import commit, workspaces
from tests.support.study_folder import write

SKILL = "---\nname: tidy\ndescription: How to tidy\n---\nKeep it tidy.\n"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    folder = tmp_path / "my répo: #1"
    commit(folder, {"app.py": "x = 1\n"})
    monkeypatch.chdir(folder)
    return folder


def init(*words, folder="../study"):
    prompts = [] if "--prompts" in words or "--prompt" in words else ["--prompt", "Go."]
    return CliRunner().invoke(app, ["init", folder, *words, *prompts], catch_exceptions=False)


def arms(repo, study="../study"):
    """The files with which the two arms start."""
    return [
        {
            str(path.relative_to(root)): path.read_text()
            for path in root.rglob("*")
            if path.is_file() and ".git" not in path.parts
        }
        for _, root in sorted(workspaces(repo / study, repo.parent / "seen").items(), reverse=True)
    ]


def test_one_arm_has_the_file_as_it_is_now_and_the_other_lacks_it(repo):
    commit(repo, {"AGENTS.md": "old"})
    write(repo, {"AGENTS.md": "new", "secret.env": "not committed"})
    init("--with", "AGENTS.md", folder="study")
    commit(repo, {"later.py": ""})
    assert arms(repo, "study") == [{"app.py": "x = 1\n"}, {"app.py": "x = 1\n", "AGENTS.md": "new"}]


@pytest.mark.parametrize(
    ("committed", "named", "options", "cli", "target"),
    [
        (False, "AGENTS.md", [], "codex", "AGENTS.md"),
        (False, "CLAUDE.md", [], "claude-code", "CLAUDE.md"),
        (True, "CLAUDE.md", ["--cli", "codex"], "codex", "AGENTS.md"),
        (True, ".claude/CLAUDE.md", [], "claude-code", ".claude/CLAUDE.md"),
        (False, "AGENTS.md", ["--model", "claude-sonnet-4-6"], "claude-code", "AGENTS.md"),
        (False, "CLAUDE.md", ["--model", "gpt-5.5"], "codex", "AGENTS.md"),
        (False, "drafts/AGENTS.md", [], "codex", "AGENTS.md"),
        (True, "docs/draft.md", [], "codex", "AGENTS.md"),
        (False, "../elsewhere/AGENTS.md", [], "codex", "AGENTS.md"),
        (True, ".claude/skills/tidy/SKILL.md", [], "claude-code", ".claude/skills/tidy/SKILL.md"),
        (True, ".claude/skills/tidy/SKILL.md", ["--cli", "codex"], "codex", ".agents/skills/tidy/SKILL.md"),
        (False, "../tidy/SKILL.md", [], "codex", ".agents/skills/tidy/SKILL.md"),
    ],
)
def test_it_lands_where_the_cli_reads_it_and_nowhere_else(repo, committed, named, options, cli, target):
    (commit if committed else write)(repo, {named: SKILL})
    init("--with", named.removesuffix("/SKILL.md"), *options)
    assert arms(repo) == [{"app.py": "x = 1\n"}, {"app.py": "x = 1\n", target: SKILL}]
    assert load_study(repo / "../study").manifest.actor.cli == cli


def test_a_link_to_the_file_is_in_one_arm_with_it(repo):
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    commit(repo, {"AGENTS.md": "rules"})
    assert "Both arms keep" not in init("--with", "CLAUDE.md").stderr
    without, with_it = arms(repo)
    assert (without, with_it["CLAUDE.md"]) == ({"app.py": "x = 1\n"}, "rules")


@pytest.mark.parametrize(
    ("link", "to"),
    [(".claude/skills", "../.agents/skills"), (".claude/skills/tidy", "../../.agents/skills/tidy")],
)
def test_a_skill_is_found_through_the_links_that_serve_two_clis(repo, link, to):
    (repo / link).parent.mkdir(parents=True)
    (repo / link).symlink_to(to)
    commit(repo, {".agents/skills/tidy/SKILL.md": SKILL})
    init("--with", ".claude/skills/tidy")
    assert arms(repo)[0] == {"app.py": "x = 1\n"}
    assert (repo / "../seen/with-skill-t1/.claude/skills/tidy/SKILL.md").read_text() == SKILL


def test_a_skill_keeps_its_templates_as_they_are_and_none_of_its_deleted_files(repo):
    skill, template = ".agents/skills/tidy", "{{ name }} {% endraw %} {# x\n"
    commit(repo, {f"{skill}/SKILL.md": SKILL, f"{skill}/gone.md": "", f"{skill}/page.j2": template})
    (repo / skill / "gone.md").unlink()
    init("--with", f"{skill}/SKILL.md")
    assert arms(repo)[1] == {"app.py": "x = 1\n", f"{skill}/SKILL.md": SKILL, f"{skill}/page.j2": template}


def test_another_instruction_file_that_stays_is_named(repo):
    commit(repo, {"AGENTS.md": "a", "CLAUDE.md": "b"})
    said = init("--with", "AGENTS.md", "--cli", "claude-code").stderr
    assert "Both arms keep CLAUDE.md" in said
    assert "warning: claude-code loads CLAUDE.md and not AGENTS.md" in said


def test_a_new_file_in_a_committed_folder_stays_there_and_the_top_one_is_left_alone(repo):
    both = {"AGENTS.md": "top", "pkg/lib.py": ""}
    commit(repo, both)
    write(repo, {"pkg/AGENTS.md": "inner"})
    assert "may never open pkg/AGENTS.md" in init("--with", "pkg/AGENTS.md").stderr
    both["app.py"] = "x = 1\n"
    assert arms(repo) == [both, both | {"pkg/AGENTS.md": "inner"}]


def test_a_file_that_is_moved_to_where_the_cli_reads_it_is_named(repo):
    write(repo, {"draft.md": "rules"})
    assert "draft.md takes the place of AGENTS.md" in init("--with", "draft.md").stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_of_prompts_gives_the_same_tasks_however_it_was_saved(repo, encoding, end):
    write(repo, {"AGENTS.md": "a", "p.txt": f"Fix café: {{x}}{end}{end} Two. {end}".encode(encoding)})
    init("--with", "AGENTS.md", "--prompts", "p.txt")
    found = {path.parent.name: path.read_bytes() for path in (repo / "../study").glob("tasks/*/prompt.md")}
    assert found == {"t1": "Fix café: {x}\n".encode(), "t2": b"Two.\n"}


def test_a_folder_of_prompts_names_its_tasks_and_checks_are_shell_commands(repo):
    write(repo, {"AGENTS.md": "a", "p/leap years.md": "One.\n\nTwo.", "p/.DS_Store": b"\xff", "p/_x.md": "x"})
    command = """grep -q '"a": #' out && exit 0"""
    init("--with", "AGENTS.md", "--prompts", "p", "--check", command, "--check", "true", "--model", "m: 1")
    manifest = load_study(repo / "../study").manifest
    assert [task.id for task in manifest.tasks] == ["leap-years", "x"]
    assert [check.run for check in manifest.tasks[0].checks] == [("sh", "-c", command), ("sh", "-c", "true")]
    assert (manifest.actor.model, manifest.providers["main"].key_env) == ("m: 1", "OPENAI_API_KEY")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--with", "AGENT.md"], "does not exist"),
        (["--with", "skills"], "Name one skill, such as .*tidy"),
        (["--with", "skills/tidy", "--cli", "claude"], "claude-code"),
        (["--with", "skills/tidy", "--repo", ".."], "not a git repository"),
        (["--with", "skills/tidy", "--repo", "skills/tidy"], "holds the whole repository"),
        (["--with", "skills/tidy", "--prompt", " "], "task 1 is empty"),
        (["--with", "skills/tidy", "--prompts", "Fix it."], "use --prompt"),
        (["--with", "skills/tidy", "--prompts", "tasks.csv"], "under `tasks`"),
        (["--with", "skills/tidy", "--check", ""], "--check is empty"),
        (["--with", "skills/tidy", "--template", "retention"], "Give one"),
        (["--with", "skills/tidy", "--with", "app.py"], "takes one file or skill"),
        (["--with", "blank.md"], "blank.md is empty"),
        ([], "Name what to study"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(repo, words, said):
    commit(repo, {"skills/tidy/SKILL.md": SKILL, "tasks.csv": "id,prompt\n", "blank.md": "\n"})
    with pytest.raises(InputError, match=said):
        init(*words)
    assert list(repo.parent.iterdir()) == [repo]


def test_imports_come_along_and_the_baseline_loses_what_it_would_load_by_itself(repo):
    commit(repo, {"AGENTS.md": "See @docs/a.md", "README.md": "r"})
    own = {"CLAUDE.md": "@AGENTS.md @README.md @lost.md", "docs/a.md": "@b.md", "docs/b.md": "@../CLAUDE.md"}
    write(repo, own)
    assert "warning: CLAUDE.md imports lost.md" in init("--with", "CLAUDE.md").stderr
    both = {"app.py": "x = 1\n", "README.md": "r"}
    assert arms(repo) == [both, both | own | {"AGENTS.md": "See @docs/a.md"}]


def test_a_skill_brings_what_it_links_to_and_neither_its_answers_nor_a_copy(repo):
    text = SKILL + "[rules](../common/rules.md) [far](../../../private.md)\n"
    commit(repo, {"skills/tidy/SKILL.md": text, "skills/tidy/evals/evals.json": "{}", "old/SKILL.md": text})
    write(
        repo,
        {"skills/common/rules.md": "[more](more.md)", "skills/common/more.md": "m", "../private.md": "p"},
    )
    (repo / "skills/tidy/run.py").symlink_to("../../app.py")
    assert "outside the repository" in init("--with", "skills/tidy").stderr
    without, with_it = arms(repo)
    added = {path.removeprefix(".agents/skills/") for path in with_it.keys() - without.keys()}
    assert list(without) == ["app.py"]
    assert added == {"tidy/SKILL.md", "tidy/run.py", "common/rules.md", "common/more.md"}
