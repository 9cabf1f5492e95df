import pytest

from tests.support.lab import asking, shell, task

pytestmark = pytest.mark.engine

FIXED = [{"id": "tests", "run": ["sh", "-c", "echo looking; grep -qs 42 answer"]}]


def test_validate_tells_sound_tasks_from_those_that_measure_nothing(lab):
    lab.file("workspace/solution/answer", "42")
    tasks = [
        task("files", checks=FIXED, solution={"files": "workspace/solution"}),
        task(
            "command", checks=FIXED, solution={"run": ["sh", "-c", "test ! -e solution && echo 42 > answer"]}
        ),
        task("said", solution={"response": "ok"}),
        task("open", checks=FIXED),
        task("wrong", checks=FIXED, solution={"run": ["true"]}),
        task("crashes", checks=FIXED, solution={"run": ["sh", "-c", "echo 42 > answer; exit 3"]}),
        task("trivial", checks=[{"id": "c", "run": ["true"]}], solution={}),
        task("broken", checks=[{"id": "c", "run": ["no-such-program"]}]),
        task("lacking", checks=[{"id": "c", "run": ["sh", "-c", "no-such-program"]}]),
        task("no-runner", checks=[{"id": "c", "run": ["python3", "-m", "pytest"]}]),
        task("no-module", checks=[{"id": "c", "run": ["python3", "-c", "import to_be_written"]}]),
    ]
    providers = {"main": {"base_url": "http://127.0.0.1:9/v1", "key_env": "SEALRUN_TEST_UNSET"}}
    lab.write(actor=asking(), providers=providers, files="workspace", tasks=tasks)
    proofs = lab.json("validate", lab.study, exits=1)["tasks"]
    assert [proof["verdict"] for proof in proofs] == [
        *["sound"] * 3,
        "no solution",
        *["solution fails"] * 2,
        "passes unsolved",
        *["cannot run"] * 3,
        "no solution",
    ]
    assert proofs[4]["solved"]["output"] == {"tests": "looking\n(exit code 2)"}
    assert lab.catalog.runs() == []


def test_a_check_that_never_finds_its_program_or_its_script_is_pointed_out(lab):
    commands = {"lacking": "no-such-program", "unwritten": "sh absent.sh"}
    tasks = [task(name, checks=[{"id": "c", "run": ["sh", "-c", run]}]) for name, run in commands.items()]
    lab.write(actor=shell("true"), tasks=tasks)
    assert b"cannot open absent.sh" in lab.cli("validate", lab.study, exits=1)[0]
    (found,) = [
        each["text"] for each in lab.json("run", lab.study)["limitations"] if each["kind"] == "checks"
    ]
    assert "may have tested nothing: c of lacking. Each failed every time" in found


def test_a_check_may_print_a_score(lab):
    checks = [
        {"id": "marked", "run": ["sh", "-c", "echo score: 1; echo Score = 0.25; echo 7; false"]},
        {"id": "bare", "run": ["echo", "-1e2"], "score": True},
        {"id": "silent", "run": ["echo", "score: nan"], "score": True},
        {"id": "plain", "run": ["echo", "3"]},
    ]
    (episode,) = lab.run(actor=shell("echo score: 9"), tasks=[task(checks=checks)]).episodes
    assert episode.measures == {"score:marked": 0.25, "score:bare": -100, "score:silent": None}


def test_a_trial_is_a_diagnostic_that_estimates_the_whole(lab):
    providers = lab.script(
        {"when": {"prompt": "long"}, "say": "ok", "usage": {"input": 300, "output": 1}},
        {"say": "ok", "usage": {"input": 100, "output": 1}},
    )
    lab.write(actor=asking(), providers=providers, tasks=[task("a", "long"), task("b"), task("c")])
    trial = lab.json("trial", lab.study, "--task", "a", "--task", "c")
    assert (trial["diagnostic"], sorted(episode["task"] for episode in trial["episodes"])) == (
        True,
        ["a", "c"],
    )
    assert trial["estimate"]["input_tokens"] == {"expected": 600, "low": 300, "high": 900}
    assert trial["estimate"]["cost"] is None
    assert lab.verify().ok
    assert b"This is a trial" in lab.cli("show", "latest")[0]
    whole = lab.run()
    assert (len(whole.episodes), whole.earlier_runs, whole.earlier_trials) == (3, (), (trial["run"],))


def test_validate_leaves_out_what_only_a_model_can_show_and_what_does_not_count(lab):
    lab.file("workspace/.agents/skills/tables/SKILL.md", "Draw tables.")
    fired, polite = (
        {"id": "fired", "used_skill": "tables"},
        {"id": "p", "response_matches": "no", "negate": True},
    )
    said = {"id": "said", "response_matches": "^ok$"}
    tasks = [
        task("sound", checks=[said, {"id": "m", "file": "x", "counts": False}], solution={"response": "ok"}),
        task("needs-skill", checks=[fired, polite], solution={"response": "ok"}),
        task("rude", checks=[fired, polite], solution={"response": "no"}),
        task("only-forbids", checks=[polite]),
        task("trigger", checks=[fired | {"negate": True}]),
        task("reviewed", checks=[polite], judged_by="review"),
    ]
    lab.write(actor=asking(), providers=lab.script({"say": "ok"}), files="workspace", tasks=tasks)
    assert {
        proof["task"]: proof["verdict"] for proof in lab.json("validate", lab.study, exits=1)["tasks"]
    } == {
        "sound": "sound",
        "needs-skill": "sound",
        "rude": "solution fails",
        "only-forbids": "passes unsolved",
    }
