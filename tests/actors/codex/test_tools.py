"""The commands in Codex's tool calls."""

import json

import pytest

from sealrun.actors.codex.tools import commands_of
from sealrun.wire.messages import ToolCall


@pytest.mark.parametrize(
    ("name", "given", "commands"),
    [
        ("exec_command", {"cmd": "pytest -q"}, ["pytest -q"]),
        ("shell", {"command": ["bash", "-lc", "pytest -q"]}, ["pytest -q"]),
        ("shell_command", {"command": "pytest -q"}, ["pytest -q"]),
        ("write_stdin", {"session_id": 1, "chars": "pytest -q\n"}, ["pytest -q\n"]),
        ("write_stdin", {"session_id": 1, "chars": ""}, []),
        ("mcp__notes__save", {"command": "pytest -q"}, []),
    ],
)
def test_only_a_shells_tools_run_commands(name, given, commands):
    assert commands_of(ToolCall(id="1", name=name, arguments=json.dumps(given))) == (commands, True)


@pytest.mark.parametrize(
    ("program", "commands", "is_whole"),
    [
        ('await tools.exec_command({workdir: "/w", cmd: "ls tools"}); text(1)', ["ls tools"], True),
        ("await tools.apply_patch(patch)", [], True),
        ("await tools.exec_command({cmd: `rm ${name}`})", [], False),
        ('await tools.exec_command({cmd: "git push " + how})', [], False),
        ('await tools.exec_command(first); const unused = {cmd: "ls"}', [], False),
        ('const {exec_command: run} = tools; await run({cmd: "ls"})', [], False),
    ],
)
def test_a_program_that_computes_a_command_is_not_taken_as_read(program, commands, is_whole):
    assert commands_of(ToolCall(id="1", name="exec", arguments=program, free_text=True)) == (
        commands,
        is_whole,
    )
