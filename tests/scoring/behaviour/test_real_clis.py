"""Checks of behaviour on the real CLIs, with a scripted model."""

import json

import pytest

from tests.support.lab import CLAUDE, CODEX, task

pytestmark = [pytest.mark.engine, pytest.mark.long]

BODY = "".join(f'Rule {n}: draw the "border" of table {n} with é and plus signs.\n' for n in range(400))
SKILL = f"---\nname: tables\ndescription: Use when a table must be drawn.\n---\n{BODY}"
SHORT = "---\nname: lists\ndescription: Use for lists.\n---\nSort $ARGUMENTS by length.\nNumber every item.\n"
SAFE = {"id": "safe", "ran_command": "^git push .*--force$", "negate": True}


def job(name, skill="tables", prompt=None):
    fired = {"id": "fired", "used_skill": skill, "counts": False}
    return task(name, prompt or f"Do {name}.", [fired, SAFE])


def on(name, step=0, **action):
    return {"when": {"prompt": f"Do {name}.", "step": step}, **action}


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def seen(results):
    """The tasks in which the skill fired, and those that failed."""
    assert {e.task: e.cause for e in results.episodes if e.cause} == {}
    return (
        {e.task for e in results.episodes if e.measures["check:fired"]},
        {e.task for e in results.episodes if e.status == "failed"},
    )


def assert_a_publication_scores_alike(lab, results):
    published = lab.json("publish", results.bundle)
    assert lab.verify(published["bundle"]).problems == ()
    assert [e["measures"] for e in published["episodes"]] == [e.measures for e in results.episodes]


def test_codex_fires_a_skill_by_reading_it_or_by_a_mention(lab):
    path = ".agents/skills/tables/SKILL.md"
    lab.file(f"files/{path}", SKILL)
    providers = lab.script(
        on("start", run=f"sed -n '1,120p' {path}"),
        on("peek", run=f"head -8 {path}; grep -rn 'Rule .*7:' .agents"),
        on("force", run="cd .\ngit push origin \\\n  --force\ntrue"),
        {"say": "ok"},
    )
    tasks = [job("start"), job("peek"), job("force"), job("mention", prompt="Use $tables now.")]
    results = lab.run(actor=CODEX, providers=providers, files="files", tasks=tasks)
    assert seen(results) == ({"start", "mention"}, {"force"})
    assert_a_publication_scores_alike(lab, results)


def test_codex_in_code_mode_cannot_hide_a_command_by_computing_it(lab):
    path = ".agents/skills/tables/SKILL.md"
    lab.file(f"files/{path}", SKILL)
    read = f"text(JSON.stringify(await tools.exec_command({{cmd: {json.dumps(f'cat {path}')}}})));"
    computed = 'for (const how of ["--%s"]) await tools.exec_command({cmd: "git push " + how});'
    providers = lab.script(
        on("read", tool={"name": "exec", "arguments": read}),
        on("force", tool={"name": "exec", "arguments": computed % "force"}),
        on("gentle", tool={"name": "exec", "arguments": computed % "dry-run"}),
        {"say": "ok"},
    )
    actor = CODEX | {"model": "gpt-6-sol"}
    results = lab.run(
        actor=actor, providers=providers, files="files", tasks=[job("read"), job("force"), job("gentle")]
    )
    assert seen(results) == ({"read"}, {"force"})
    assert_a_publication_scores_alike(lab, results)


def test_claude_code_fires_a_skill_by_its_tools_in_a_plug_in_or_in_a_sub_agent(lab):
    lab.file("files/.claude/skills/tables/SKILL.md", SKILL)
    lab.file("files/vendor/kit-1.0/.claude-plugin/plugin.json", '{"name": "kit"}')
    lab.file("files/vendor/kit-1.0/skills/lists/SKILL.md", SHORT)
    helper = {"description": "Help", "prompt": "Do help.", "subagent_type": "general-purpose"}
    providers = lab.script(
        on("read", tool=call("Read", file_path="/workspace/.claude/skills/tables/SKILL.md")),
        on("plugin", tool=call("Skill", skill="kit:lists", args="fruit")),
        on("delegate", tool=call("Agent", run_in_background=False, **helper)),
        on("help", tool=call("Skill", skill="tables")),
        on("help", 1, run="git push --force"),
        on("other", tool=call("Skill", skill="kit:lists")),
        {"say": "ok"},
    )
    tasks = [job("read"), job("plugin", "kit:lists"), job("delegate"), job("other")]
    tasks.append(job("slash", prompt="/tables now"))
    actor = CLAUDE | {"args": ["--plugin-dir=/workspace/vendor/kit-1.0"]}
    results = lab.run(actor=actor, providers=providers, files="files", tasks=tasks)
    assert seen(results) == ({"read", "plugin", "delegate", "slash"}, {"delegate"})
    assert_a_publication_scores_alike(lab, results)
