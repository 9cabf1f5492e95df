"""Only what Claude Code printed before the model spoke can make an error."""

import json

from sealrun.actors.registry import adapter_named

INIT = {"type": "system", "subtype": "init", "mcp_servers": [{"name": "m", "status": "failed"}]}


def hook(code):
    return {"type": "system", "subtype": "hook_response", "outcome": "error", "exit_code": code}


def faults(*events):
    output = adapter_named("claude-code").read_output(json.dumps(each).encode() + b"\n" for each in events)
    return len(output.start_faults), len(output.later_faults), len(output.failed_hooks)


def test_servers_hooks_and_plugins_that_fail_at_the_start_are_faults():
    assert faults(hook(127), INIT | {"plugin_errors": [{"plugin": "p"}]}) == (3, 0, 0)


def test_a_hook_that_timed_out_did_not_start_and_one_that_exited_did():
    assert faults(hook(1) | {"outcome": "cancelled"}, hook(1)) == (1, 0, 1)


def test_the_same_lines_after_the_model_spoke_are_not():
    assert faults({"type": "assistant"}, INIT, hook(2), hook(127)) == (0, 1, 0)
