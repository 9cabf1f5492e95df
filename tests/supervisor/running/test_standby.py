import json
import secrets
import signal
from collections import namedtuple

import pytest

from sealrun.evidence.journals.entries import Intent, Receipt
from sealrun.runtime.engine.container import PROBE_LABELS, Container
from sealrun.runtime.standby import is_standby, remove_abandoned
from sealrun.supervisor.calls import disk
from sealrun.supervisor.calls.containers import Containers
from sealrun.supervisor.calls.folders import Folder
from tests.support.crashes import captures, holding, kill, left
from tests.support.images import debian_image
from tests.support.lab import calls, outcomes, shell, task, until

pytestmark = pytest.mark.engine

WROTE = {"id": "wrote", "run": ["grep", "-q", ".", "diary"]}
ONE_AT_A_TIME = {"chain": False, "schedule": {"concurrency": 1}}


def on_standby(lab, held, count, **keys):
    """Starts three chains, and returns once the first is in its call and these standbys are waiting."""
    process = held.start(**ONE_AT_A_TIME | keys)
    until(lambda: len(standbys(lab)) == count and not captures(lab, "standby"))
    return process


def standbys(lab):
    return list(filter(is_standby, left(lab)))


def statuses(stdout):
    return sorted(episode["status"] for episode in json.loads(stdout)["episodes"])


def events(lab):
    evidence = lab.catalog.find("latest")
    return [event for chain in evidence.study.chains for event in evidence.journal(chain).events]


def test_the_next_call_and_the_check_wait_in_containers_that_have_run_nothing(lab, engine):
    with holding(lab, 1) as held:
        process = on_standby(lab, held, 2, tasks=[task(name, name, [WROTE]) for name in "abc"])
        assert all(engine.state(name).running for name in standbys(lab))
        assert (len(held.prompts), len(captures(lab, "started")), len(events(lab))) == (1, 1, 1)
        held.release.set()
        assert statuses(process.communicate()[0]) == ["passed"] * 3
        # Each workspace has seen its own prompt alone.
        said = [call["response"] for each in lab.json("show", "latest")["episodes"] for call in each["calls"]]
        assert (sorted(said), left(lab)) == (["ok a\n", "ok b\n", "ok c\n"], [])


def test_calls_keep_to_the_order_of_the_schedule_and_to_the_number_of_jobs(lab):
    lab.run(actor=shell("echo ok"), tasks=[task(name) for name in "abcd"], **ONE_AT_A_TIME)
    assert [type(event) for event in events(lab)] == [Intent, Receipt] * 4
    times = [event.at for event in events(lab)]
    assert times == sorted(times)


def test_a_standby_that_was_killed_costs_no_call(lab, engine):
    with holding(lab, 1) as held:
        process = on_standby(lab, held, 2, tasks=[task(name, name, [WROTE]) for name in "abc"])
        first, second = standbys(lab)
        engine.kill(first)
        engine.wait(first, 60)
        engine.remove(second)
        held.release.set()
        assert statuses(process.communicate()[0]) == ["passed"] * 3
        assert (sorted(held.prompts), left(lab)) == (["a", "b", "c"], [])


@pytest.mark.parametrize("cleans", [False, True], ids=["resumed", "cleaned first"])
def test_a_standby_leaves_when_its_supervisor_dies_and_its_call_is_made_once(lab, engine, cleans):
    with holding(lab, 1) as held:
        kill(on_standby(lab, held, 1))
        (name,) = standbys(lab)
        assert (engine.wait(name, 60), len(captures(lab, "started"))) == (True, 1)
        held.let_finish()
        if cleans:
            assert name in [each["name"] for each in lab.json("clean")["removed"]]
            assert len(left(lab)) == 1
        assert sorted(call.response for call in calls(lab.run())) == ["ok a\n", "ok b\n", "ok c\n"]
        assert (sorted(held.prompts), left(lab)) == (["a", "b", "c"], [])


def test_only_a_standby_that_has_exited_counts_as_abandoned(engine, base):
    labels = {**PROBE_LABELS, "sealrun.test": secrets.token_hex(8)}
    created, running, exited = (f"sealrun-standby-{secrets.token_hex(8)}" for _ in range(3))
    try:
        engine._create(created, Container(base.id, ("true",), labels))
        engine.start(running, Container(base.id, ("sleep", "600"), labels))
        engine.start(exited, Container(base.id, ("sh", "-c", "exit 75"), labels))
        engine.wait(exited, 60)
        remove_abandoned(engine, labels)
        assert engine.containers(labels) == sorted([created, running])
    finally:
        engine.remove_labelled(labels)


def test_a_pause_removes_the_standby_and_its_workspace(lab):
    with holding(lab, 1) as held:
        process = on_standby(lab, held, 1)
        process.send_signal(signal.SIGTERM)
        next(line for line in process.stderr if b"nothing new" in line)
        held.release.set()
        assert statuses(process.communicate()[0]) == ["passed", "pending", "pending"]
        assert (len(held.prompts), left(lab), list(lab.scratch.glob("runs/*/*/workspace"))) == (1, [], [])


def test_a_released_call_still_meets_its_deadline_and_its_memory_limit(lab):
    tasks = [
        task(f"{n}{kind}", script)
        for n in "ab"
        for kind, script in (("s", "sleep 60"), ("m", "tail /dev/zero"))
    ]
    limits = {"call_seconds": 2, "memory_mb": 64}
    found = outcomes(lab.run(actor=shell("exec $(cat)"), tasks=tasks, limits=limits))
    assert found == {
        name: ("failed", "timeout" if name[1] == "s" else "out_of_memory")
        for name in ("as", "am", "bs", "bm")
    }


@pytest.mark.parametrize(
    ("environment", "lines"),
    [
        ({"workdir": "/home/node/app"}, "USER node"),
        ({"workdir": "/root/repo", "root": True}, ""),
        ({"workdir": "/app"}, "VOLUME /app/node_modules"),
        ({"workdir": "/app"}, "VOLUME /home/actor/.cache"),
        (
            {"workdir": "/app"},
            'RUN ["/bin/sh", "-c", "mkdir -p /app/h /home && ln -s /app/h /home/actor"]',
        ),
    ],
    ids=[
        "in a user's HOME",
        "in root's HOME",
        "a volume in the workspace",
        "a volume in HOME",
        "a link from HOME",
    ],
)
def test_a_check_sees_the_workspace_though_one_mount_lies_in_another(lab, environment, lines):
    passwd = "root:x:0:0::/root:/bin/bash\nnode:x:1001:1001::/home/node:/bin/bash\n"
    lab.file("image/Dockerfile", f"FROM {debian_image('nested', files={'/etc/passwd': passwd})}\n{lines}\n")
    results = lab.run(
        actor=shell("cat > diary"),
        environment={"dockerfile": "image/Dockerfile", **environment},
        tasks=[task(name, name, [{"id": "own", "run": ["grep", "-qx", "a", "diary"]}]) for name in "ab"],
        **ONE_AT_A_TIME,
    )
    assert (outcomes(results), left(lab)) == ({"a": ("passed", None), "b": ("failed", None)}, [])


def test_a_check_gets_no_standby_in_an_image_with_a_volume(lab, monkeypatch):
    """The engine would make the folders above it as root, and another user could not remove them."""
    lab.file("image/Dockerfile", f"FROM {debian_image('shell')}\nVOLUME /workspace/web/node_modules\n")
    lab.file("files/web/index.js", "")
    prepared = []
    monkeypatch.setattr(Containers, "stand_by", lambda *args: prepared.append(args))
    results = lab.run(
        actor=shell("cat > diary"),
        files="files",
        environment={"dockerfile": "image/Dockerfile"},
        tasks=[task(checks=[WROTE])],
    )
    assert (outcomes(results), prepared) == ({"t": ("passed", None)}, [])


def test_on_a_small_disk_a_workspace_is_gone_before_the_next_is_laid(lab, monkeypatch):
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(500 << 20))
    present, lay = [], Folder.lay

    def count_and_lay(folder, *args, **more):
        lay(folder, *args, **more)
        present.append(len(list(lab.scratch.glob("runs/*/*/workspace"))))

    monkeypatch.setattr(Folder, "lay", count_and_lay)
    lab.run(actor=shell("seq 2000 | xargs touch; echo ok"), tasks=[task(n) for n in "abc"], **ONE_AT_A_TIME)
    assert set(present) == {1}


# Two chains of 10 MiB each, with their checks' copies, beside 1 GiB and the 32 MiB for a start.
@pytest.mark.parametrize(("free", "is_early"), [(1097 << 20, True), (1095 << 20, False)])
def test_a_workspace_is_laid_in_advance_only_on_a_disk_with_room_to_spare(lab, monkeypatch, free, is_early):
    lab.file("files/data", bytes(10 << 20))
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(free))
    prepared, stand_by = [], Containers.stand_by
    monkeypatch.setattr(Containers, "stand_by", lambda *args: [prepared.append(args), stand_by(*args)])
    results = lab.run(actor=shell("echo ok"), files="files", tasks=[task("a"), task("b")], **ONE_AT_A_TIME)
    assert ([each.status for each in results.episodes], bool(prepared)) == (["passed"] * 2, is_early)
