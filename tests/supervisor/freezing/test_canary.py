"""Real CLIs: a study whose arms do not start as it says is stopped, or is not scored."""

import json

import pytest

from sealrun.errors import InputError, NotReadyError
from sealrun.report.content.presented import present
from sealrun.report.files.markdown import render_markdown
from sealrun.report.html.page import render_html
from tests.support.lab import CLAUDE, CODEX, outcomes, task

pytestmark = [pytest.mark.engine, pytest.mark.long]

SERVER = {"mcp": {"handbook": {"command": ["python3", "-c", "import a_missing_library"]}}}
HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "no-such-program"}]}]}}


def test_a_later_tasks_file_that_the_cli_never_loads_stops_the_study(lab, upstream):
    lab.file("arm/AGENTS.md", "Prefer plums.")
    lab.file("later/.claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nSort.\n")
    tasks = [task(), task("u", arms={"guided": {"files": "later"}})]
    arms = {"plain": {}, "guided": {"files": "arm"}}
    lab.write(actor=CODEX, providers=upstream.providers, arms=arms, tasks=tasks, chain=True)
    with pytest.raises(InputError, match=r"(?s)^\.claude/skills/tidy/SKILL.md of arm guided .*canary: false"):
        lab.attempt()
    assert "against plain, in task t:\n  + Prefer plums.\n" in "\n".join(lab.said)
    assert (upstream.requests, lab.catalog.runs()) == ([], [])


def test_codexs_servers_and_hooks_that_fail_stop_the_study(lab, upstream):
    lab.file("home/.codex/config.toml", '[mcp_servers.notes]\ncommand = "no-such-program"\n')
    arms = {"server": {"actor": SERVER}, "hook": {"actor": {"settings": HOOKS, "home": "home"}}}
    lab.write(actor=CODEX, providers=upstream.providers, arms=arms)
    with pytest.raises(NotReadyError) as stopped:
        lab.attempt()
    for said in ("failed to initialize: handbook", "MCP server notes", "a hook for SessionStart failed"):
        assert said in str(stopped.value)
    assert upstream.requests == []


def test_the_studys_fault_is_an_error_and_the_actors_own_is_scored(lab):
    block = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}
    providers = lab.script(
        {"when": {"step": 0, "request": "Block"}, "write": {".claude/settings.json": json.dumps(block)}},
        {"when": {"step": 0}, "write": {"notes": "x"}},
        {"say": "ok"},
    )
    prompts = {
        "first": "/login fails.",
        "works": "Go.",
        "slash": "/login fails.",
        "blocks": "Block.",
        "last": "Go.",
    }
    tasks = [task(name, prompt) for name, prompt in prompts.items()]
    results = lab.run(actor=CLAUDE, providers=providers, chain=True, tasks=tasks)
    error, passed = ("error", "engine"), ("passed", None)
    assert list(outcomes(results).values()) == [error, passed, error, passed, ("failed", "unresolved")]
    assert any("may have caused" in each.text for each in present(lab.catalog.find("latest")).limitations)


@pytest.mark.parametrize("private", [[], ["arm"]])
def test_reports_show_the_difference_unless_it_is_private(lab, private):
    lab.file("arm/AGENTS.md", "Prefer plums.")
    lab.file("arm/.agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nSort.\n")
    providers = lab.script(
        {"when": {"step": 0}, "run": "echo $PATH $MY_TOKEN"},
        {"when": {"outputs": "/opt/kit:/usr/bin:/bin kept"}, "say": "ok"},
    )
    environment = {"env": {"PATH": "/opt/kit:/usr/bin:/bin", "MY_TOKEN": "kept"}}
    arms = {"plain": {}, "guided": {"files": "arm"}}
    results = lab.run(actor=CODEX, providers=providers, arms=arms, private=private, environment=environment)
    assert results.arms["plain"].passed == 1
    evidence = lab.catalog.find("latest")
    shown = present(evidence)
    for page in (render_markdown(shown), render_html(evidence, shown)):
        assert "What the model saw differently" in page
        assert ("+ Prefer plums." in page) == (not private)
    published = lab.json("publish", results.bundle)["saw_differently"]
    assert [("Prefer plums." in each["added"], each["gaps"]) for each in published] == [(True, [])] * (
        not private
    )
