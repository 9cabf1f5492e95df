import pytest

from sealrun.actors.codex.adapter import Codex
from sealrun.report.content.inspection import writes
from tests.support.lab import CODEX, Lab, shell, task

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """A chain whose actor runs each prompt as a script, read with no engine."""
    lab = Lab(tmp_path_factory.mktemp("chain"))
    lab.file("given/task.txt", "not the actor's\n")
    lab.document = lab.run(
        actor=shell("bash; echo ok"),
        chain=True,
        arms={"only": {"setup": [task("prepare", "echo a > notes.md")]}},
        tasks=[
            task("one", r"printf 'a\n\tb\n' > notes.md; mkdir d; touch d/x", files="given"),
            task("two", "rm notes.md"),
        ],
    )
    lab.env["DOCKER_HOST"] = f"unix://{lab.root}/no-engine"
    return lab


def test_writes_follow_the_chain_and_leave_out_a_tasks_own_files(chain):
    found = chain.json("writes", "latest")["writes"]
    assert [(write["task"], write["path"], write["change"]) for write in found] == [
        ("prepare", "notes.md", "added"),
        ("one", "d/x", "added"),
        ("one", "notes.md", "changed"),
        ("two", "notes.md", "removed"),
    ]
    assert {write["chain"] for write in found} == {"default/only/1"}
    shown = chain.cli("writes", "latest", "--path", "*.md")[0]
    assert (shown.count(b"notes.md"), b"d/x" in shown) == (3, False)


def test_writes_past_the_limit_are_counted(chain, monkeypatch):
    monkeypatch.setattr(writes, "MAX_WRITES_PER_CALL", 1)
    found = writes.find_writes(chain.catalog.find("latest"), chain.document)
    assert (len(found.writes), found.unlisted) == (3, {"default/only/1/one/1.1": 1})


def test_diff_keeps_tabs_and_refuses_what_is_no_snapshot(chain):
    call = chain.document.episodes[0].calls[0]
    command = ("diff", "latest", call.workspace_before)
    assert b"@@ -1 +1,2 @@\n a\n+\tb\n" in chain.cli(*command, call.workspace)[0]
    assert [path["path"] for path in chain.json(*command, call.workspace)["paths"]] == [
        "d",
        "d/x",
        "notes.md",
    ]
    assert "not a snapshot" in chain.cli(*command, call.stdout, exits=2)[1]


def test_events_say_when_there_is_no_trace_or_no_such_call(chain):
    setup = chain.document.setup[0]
    assert chain.json("events", "latest", setup.id)["calls"] == [{"call": setup.calls[0].id, "turn": None}]
    assert "such as default/only/1/" in chain.cli("events", "latest", "default/only/1/one/9.9", exits=2)[1]


def test_events_show_what_real_codex_did_as_text(lab):
    providers = lab.script(
        {"when": {"step": 0}, "commentary": "[red]\x1b[2J", "run": "echo out; exit 3"},
        {"when": {"step": 1}, "write": {"a.txt": "a"}},
        {"say": "ok"},
    )
    (episode,) = lab.run(actor=CODEX, providers=providers).episodes
    (call,) = lab.json("events", "latest", episode.calls[0].id)["calls"]
    kinds = [event["kind"] for event in call["turn"]["events"] if event["kind"] != "usage"]
    assert kinds == ["prompt", "commentary", "command", "file_change", "message"]
    shown = lab.cli("events", "latest", episode.id)[0].decode()
    assert r"[red]\x1b[2J" in shown
    assert "command (exit code 3)\n    echo out; exit 3\n    | out\n" in shown


def test_a_real_sub_agent_has_its_own_trace_without_its_parents_turn(lab):
    spawn = "await tools.multi_agent_v1__spawn_agent({message: 'Help.', fork_context: true})"
    script = f"await tools.multi_agent_v1__wait_agent({{targets: [({spawn}).agent_id]}})"
    providers = lab.script(
        {"when": {"prompt": "Help."}, "say": "helped", "usage": {"input": 7, "output": 1}},
        {"when": {"step": 0}, "tool": {"name": "exec", "arguments": script}},
        {"say": "ok"},
    )
    lab.run(actor=CODEX | {"model": "gpt-5.6-luna"}, providers=providers)
    evidence = lab.catalog.find("latest")
    receipt = evidence.journal(evidence.study.chains[0]).events[1]
    traces = [Codex().read_trace(evidence.objects.stream(digest)) for digest in receipt.traces.values()]
    parent, child = sorted(traces, key=lambda trace: trace.is_sub_agent)
    assert (parent.is_sub_agent, child.is_sub_agent, parent.warnings, child.warnings) == (False, True, (), ())
    assert [(turn.prompt, turn.response, turn.usage.input) for turn in child.turns] == [
        ("Help.", "helped", 7)
    ]
