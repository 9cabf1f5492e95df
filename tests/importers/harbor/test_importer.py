import pytest

from sealrun.errors import InputError
from sealrun.importers.harbor.importer import Harbor
from sealrun.study.loader import load_study
from tests.support.images import debian_image
from tests.support.lab import Lab, outcomes, shell
from tests.support.study_folder import write

TOML = """
version = "1.0"
[metadata]
difficulty = "easy"
[agent]
timeout_sec = 90.0
[verifier]
timeout_sec = 30.0
env = { WANT = "hello", JUDGE_KEY = "${JUDGE_KEY}" }
[environment]
cpus = 2
memory = "8G"
"""
TEST = """#!/bin/bash
echo 42
if [ "$(cat /app/out)" = "$WANT" ] && [ -f /tests/data ]; then r=1; else r=0.25; fi
"""


def harbor_task(folder, base="local-base", report="echo $r > /logs/verifier/reward.txt", **more):
    files = {
        "instruction.md": "<!-- a canary line -->\n\nWrite hello to /app/out.\n",
        "task.toml": TOML,
        "environment/Dockerfile": f"FROM {base}\nWORKDIR /app\n",
        "tests/test.sh": TEST + report,
        "tests/data": "",
        "solution/solve.sh": "#!/bin/bash\ncp /solution/answer /app/out\n",
        "solution/answer": "hello",
    }
    return write(folder, files | more)


def test_tasks_become_a_study_and_what_is_lost_is_named(tmp_path):
    harbor_task(tmp_path / "set/say hello")
    harbor_task(tmp_path / "set/online", report="apt-get install -y jq")
    harbor_task(tmp_path / "set/steps", **{"task.toml": '[[steps]]\nname = "a"'})
    harbor_task(tmp_path / "set/broken", **{"task.toml": "[agent"})
    imported = Harbor().write([tmp_path / "set"], tmp_path / "out")
    assert set(imported.skipped) == {"set/steps", "set/broken"}
    for word, tasks in (("apt-get", 1), ("environment.cpus", 2), ("JUDGE_KEY", 2)):
        assert [len(loss.tasks) for loss in imported.losses if word in loss.what] == [tasks]
    manifest = load_study(tmp_path / "out").manifest
    task = manifest.tasks[1]
    assert (task.id, task.environment.workdir, task.checks[0].seconds) == ("say-hello", "/app", 30)
    assert (manifest.limits.call_seconds, manifest.limits.memory_mb) == (90, 8192)
    assert (tmp_path / "out" / task.prompt_file).read_text() == "Write hello to /app/out.\n"


def test_nothing_is_overwritten(tmp_path):
    with pytest.raises(InputError, match="is in use"):
        Harbor().write([harbor_task(tmp_path / "task")], write(tmp_path / "out", {"mine": "x"}))


@pytest.mark.engine
@pytest.mark.long
def test_an_imported_study_runs_and_the_reward_decides(tmp_path):
    lab, base = Lab(tmp_path), debian_image("harbor")
    as_json = """echo "{\\"style\\": 1, \\"reward\\": $r}" > /logs/verifier/reward.json"""
    harbor_task(tmp_path / "set/right", base)
    harbor_task(tmp_path / "set/wrong", base, as_json, **{"instruction.md": "Write bye to /app/out."})
    harbor_task(
        tmp_path / "set/rewritten", base, "echo 1 > /logs/verifier/reward.txt; echo '# x' >> $0; exit"
    )
    moves = "mv /tests/own.py /tmp; sed -i s/a/b/ /tests/kept.py; echo $r > /logs/verifier/reward.txt"
    harbor_task(tmp_path / "set/moves", base, moves, **{"tests/own.py": "", "tests/kept.py": "a"})
    lab.cli("import", "harbor", tmp_path / "set", lab.study)
    results = lab.run(
        actor=shell("test -e /tests || test -e .harbor || cut -d' ' -f2 > /app/out"),
        environment=load_study(lab.study).manifest.environment.model_dump(exclude_none=True),
        tasks="tasks",
    )
    assert {task: status for task, (status, _) in outcomes(results).items()} == {
        "right": "passed",
        "moves": "passed",
        "wrong": "failed",
        "rewritten": "failed",
    }
    scores = {episode.task: episode.measures["score:reward"] for episode in results.episodes}
    assert scores == {"right": 1, "moves": 1, "wrong": 0.25, "rewritten": None}
    verdicts = {each["task"]: each["verdict"] for each in lab.json("validate", lab.study, exits=1)["tasks"]}
    assert verdicts == {"right": "sound", "moves": "sound", "wrong": "sound", "rewritten": "solution fails"}
