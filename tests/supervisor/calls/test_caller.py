import pytest

from sealrun.base.records import digest_of
from sealrun.store.snapshots import trees
from tests.support.lab import CODEX, asking, calls, containers, outcomes, shell, task

pytestmark = pytest.mark.engine

OBEY = {"cli": "command", "command": ["bash"]}


def test_each_way_to_end_has_its_cause(lab):
    prompts = {
        "right": "echo ok",
        "wrong": "echo no",
        "exit": "echo ok; exit 3",
        "slow": "echo ok; sleep 60",
        "memory": "exec python3 -c 'x = bytearray(b\"x\") * (1 << 30)'",
        "loud": "yes ok",
        "bytes": "truncate -s 1G sparse; echo ok",
        "files": "touch $(seq 30); echo ok",
    }
    limits = {"call_seconds": 5, "memory_mb": 64, "output_mb": 1, "workspace_mb": 1, "workspace_files": 20}
    results = lab.run(actor=OBEY, tasks=[task(*pair) for pair in prompts.items()], limits=limits)
    assert outcomes(results) == {
        "right": ("passed", None),
        "wrong": ("failed", None),
        "exit": ("failed", "actor_exit"),
        "slow": ("failed", "timeout"),
        "memory": ("failed", "out_of_memory"),
        "loud": ("failed", "limit"),
        "bytes": ("failed", "limit"),
        "files": ("failed", "limit"),
    }
    assert all(str(lab.root) not in (episode.detail or "") for episode in results.episodes)
    assert containers(lab.catalog.find("latest")) == []
    assert list((lab.scratch / "runs").iterdir()) == []


def test_a_program_that_does_not_exist_is_an_error_and_no_score(lab):
    (episode,) = lab.run(actor={"cli": "command", "command": ["no-such-actor"]}).episodes
    assert (episode.status, episode.cause) == ("error", "engine")
    assert "no-such-actor" in episode.detail


def test_a_long_prompt_arrives_whole_and_a_long_response_is_searched_whole(lab):
    prompt = "--help '$(x)' \"{{ y }}\" é\r\n" * 50000 + "ok"
    results = lab.run(actor=shell("cat"), tasks=[task(prompt=prompt)])
    (call,) = calls(results)
    assert call.prompt == call.stdout == digest_of(prompt.encode())
    assert (results.episodes[0].status, len(call.response)) == ("passed", 64 * 1024)


def test_files_are_laid_in_order_and_private_things_stay_out(lab):
    lab.store = lab.study / "artifacts" / "store"
    for layer, names in {"profile": "abc", "task": "bc", "arm": "c"}.items():
        for name in names:
            lab.file(f"{layer}/{name}", layer + " ")
    lab.file("a", "study ")
    lab.file("z", "study ")
    lab.file("hidden/answer", "42")
    results = lab.run(
        actor=shell("ls -A; cat a b c z"),
        files=".",
        profiles={"p": {"files": "profile"}},
        arms={"x": {"files": "arm"}},
        tasks=[task(files="task", checks=[{"id": "c", "run": ["grep", "42", "answer"], "files": "hidden"}])],
    )
    assert calls(results)[0].response == "a\nb\nc\nz\nprofile task arm study "
    assert lab.run().freeze == results.freeze


def test_each_kind_of_check_decides_for_itself(lab):
    lab.file("hidden/tests/check.sh", "echo tried > left-behind; exit 1")
    checks = [
        {"id": "exists", "file": "d/out"},
        {"id": "contains", "file": "d/out", "contains": "é", "lacks": "x"},
        {"id": "lacks", "file": "d/out", "lacks": "é"},
        {"id": "absent", "file": "nothing", "lacks": "x"},
        {"id": "link", "file": "link", "contains": "root"},
        {"id": "edited", "run": ["sh", "tests/check.sh"], "files": "hidden"},
        {"id": "apart", "run": ["test", "!", "-e", "left-behind"]},
        {"id": "hangs", "run": ["sleep", "60"], "seconds": 1},
    ]
    actor = shell("mkdir d; echo é > d/out; ln -s /etc/passwd link; echo true > d/check.sh; ln -s d tests")
    results = lab.run(actor=actor, tasks=[task(checks=checks)])
    (episode,) = results.episodes
    assert [name for name, held in episode.checks.items() if held] == ["exists", "contains", "apart"]
    assert (len(episode.checks), episode.status, episode.cause) == (8, "failed", None)
    objects = lab.catalog.find("latest").objects
    assert trees.find(objects, episode.calls[0].workspace, "left-behind") is None


def test_a_check_that_cannot_start_is_an_error(lab):
    results = lab.run(actor=shell("true"), tasks=[task(checks=[{"id": "c", "run": ["no-such-program"]}])])
    assert outcomes(results) == {"t": ("error", "check")}


def test_a_provider_fault_is_no_score_unless_the_call_got_past_it(lab):
    source = (
        "for text in sys.stdin.read().split():\n"
        "    try: print(ask(text))\n"
        "    except OSError: print('ok, I gave up')"
    )
    usage = {"input": 100, "output": 7}
    results = lab.run(
        actor=asking(source),
        providers=lab.script({"when": {"prompt": "bad"}, "fail": 500}, {"say": "ok", "usage": usage}),
        tasks=[task("hidden", "good bad"), task("recovered", "bad good"), task("greedy", "good good good")],
        limits={"call_requests": 2},
    )
    assert outcomes(results) == {
        "hidden": ("error", "provider"),
        "recovered": ("passed", None),
        "greedy": ("failed", "limit"),
    }
    assert (results.arms["only"].usage.input, results.scripted) == (400, True)


def test_chains_run_at_the_same_time(lab):
    actor = shell("date +%s.%N; sleep 3; date +%s.%N")
    results = lab.run(actor=actor, repetitions=2, schedule={"concurrency": 2})
    starts, ends = zip(*(map(float, call.response.split()) for call in calls(results)), strict=True)
    assert max(starts) < min(ends)


@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-6-sol"], ids=["function tools", "code mode"])
def test_real_codex_reads_its_instructions_and_uses_its_tools(lab, model):
    lab.file("workspace/AGENTS.md", "The word is plum.")
    usage = {"input": 1000, "cached_input": 400, "output": 50}
    providers = lab.script(
        {
            "when": {"step": 0, "context": {"matches": r"word is (?P<w>\w+)"}},
            "write": {"a": "${w}\n"},
            "usage": usage,
        },
        {"when": {"step": 1}, "run": "tr a-z A-Z < a | tee b", "commentary": "Next.", "usage": usage},
        {"when": {"last_output": "PLUM"}, "say": "done", "usage": usage},
    )
    results = lab.run(
        actor=CODEX | {"model": model},
        providers=providers,
        files="workspace",
        tasks=[task(checks=[{"id": "c", "file": "b", "contains": "PLUM"}])],
    )
    (call,) = calls(results)
    assert (results.episodes[0].status, call.response, call.warnings) == ("passed", "done", ())
    assert (call.usage.input, call.usage.cached_input, call.usage.output) == (3000, 1200, 150)


def test_an_actor_cannot_turn_its_failure_into_missing_data(lab):
    lab.file("workspace/run.sh", "#!/bin/sh\n")
    (lab.study / "workspace/run.sh").chmod(0o755)
    checks = [{"id": "c", "run": ["./run.sh"]}]
    tasks = [
        task("locks", "chmod 0 .", checks),
        task("next", "true", checks),
        task("breaks", "rm run.sh", checks),
    ]
    results = lab.run(actor=OBEY, files="workspace", chain=True, tasks=tasks)
    assert outcomes(results) == {
        "locks": ("passed", None),
        "next": ("passed", None),
        "breaks": ("failed", None),
    }


def test_a_score_file_that_the_actor_writes_counts_for_nothing(lab):
    claim = """echo '{"status": "passed", "score": 1}' | tee results.json score.json reward.txt"""
    results = lab.run(
        actor=shell(claim), tasks=[task(checks=[{"id": "tests", "run": ["test", "-e", "work"]}])]
    )
    assert (outcomes(results), results.episodes[0].measures) == ({"t": ("failed", None)}, {})


def test_an_actor_that_asks_on_after_cut_responses_is_stopped(lab):
    source = "for _ in range(20):\n    try: ask('x')\n    except Exception: pass"
    results = lab.run(actor=asking(source), providers=lab.script({"say": "ok", "cut": True}))
    assert (outcomes(results), calls(results)[0].requests) == ({"t": ("error", "provider")}, 5)
