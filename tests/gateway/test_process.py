import os
import resource
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead
from pathlib import Path

import pytest

from sealrun.errors import NotReadyError
from sealrun.gateway.client import Gateway
from sealrun.gateway.routes import Live
from sealrun.gateway.spool import is_held, read_spool
from tests.support.gateway import CHAT, KEY, RESPONSES, ask, question, recorded, route_in, send, until
from tests.support.upstream import Served, says

STREAM = question(RESPONSES, stream=True)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and prlimit")

SUPERVISOR = """
import os, pathlib, sys
from sealrun.gateway.client import Gateway
from sealrun.gateway.routes import Route
gateway = Gateway(pathlib.Path(sys.argv[1]))
for line in sys.stdin:
    gateway.open(Route.model_validate_json(line))
print(gateway.pid, flush=True)
os.kill(os.getpid(), 9)
"""


def orphan(folder, routes):
    """The pid of a gateway whose supervisor was killed. Hangs if it kept the supervisor's streams."""
    orders = "\n".join(route.model_dump_json() for route in routes)
    command = [sys.executable, "-c", SUPERVISOR, folder / "log"]
    return int(subprocess.run(command, input=orders, capture_output=True, text=True).stdout)


def has_exited(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.fixture
def live(upstream):
    return Live(base_url=upstream.base_url, key=KEY)


@linux_only
def test_an_orphan_serves_each_call_until_it_is_over_and_then_exits(tmp_path, live):
    ends, asked, removed = (route_in(tmp_path / name, live) for name in "abc")
    overdue = route_in(tmp_path / "d", live, seconds=0.1, grace_seconds=0.1)
    unstarted = route_in(tmp_path / "e", live, grace_seconds=0.1)
    fenced = route_in(tmp_path / "f", live, grace_seconds=600)
    for route in (ends, asked, removed, overdue):
        route.spool.mkdir(parents=True)
        route.started_file.touch()
    pid = orphan(tmp_path, [ends, asked, removed, overdue, unstarted, fenced])
    fenced.started_file.symlink_to("never")
    until(lambda: all(read_spool(route.spool).closed for route in (overdue, unstarted, fenced)))

    os.kill(pid, signal.SIGINT)
    assert (ask(ends, CHAT).status, ask(asked, CHAT).status) == (200, 200)
    with Gateway(tmp_path / "log") as later:
        assert [reply.text for _, reply in recorded(later, asked)] == ["ok"]
        assert later.pid is None
    removed.spool.rename(removed.spool.with_name("gone"))
    assert is_held(ends.spool)
    ends.status_file.touch()
    until(lambda: has_exited(pid))
    assert read_spool(ends.spool).closed
    assert [each.head.ending for each in read_spool(ends.spool).exchanges] == ["complete"]
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_a_killed_gateway_leaves_what_had_passed_and_is_started_again(tmp_path, live, upstream, hold):
    upstream.answer = lambda _: Served([b"data: {}\n\n", hold])
    first, second = route_in(tmp_path / "a", live), route_in(tmp_path / "b", live)
    with Gateway(tmp_path / "log") as gateway:
        gateway.open(first)
        with send(first, RESPONSES, STREAM) as response:
            response.read(10)
            os.kill(gateway.pid, signal.SIGKILL)
        gateway.open(second)
        gateway.close(first.spool)
        [spooled], closed, _ = read_spool(first.spool)
        assert (closed, spooled.head.ending, spooled.response.read_bytes()) == (
            False,
            "open",
            b"data: {}\n\n",
        )
        upstream.answer = says
        assert ask(second, CHAT).status == 200
        assert len(recorded(gateway, second)) == 1


@linux_only
def test_the_gateway_has_no_key_in_its_environment_and_ends_with_its_supervisor(tmp_path, live, monkeypatch):
    monkeypatch.setenv("PROVIDER_KEY", KEY)
    route = route_in(tmp_path, live)
    with Gateway(tmp_path / "log") as gateway:
        gateway.open(route)
        assert KEY.encode() not in Path(f"/proc/{gateway.pid}/environ").read_bytes()
        gateway.close(route.spool)
    until(lambda: has_exited(gateway.pid))


@linux_only
def test_on_a_full_disk_nothing_unrecorded_passes_and_the_spool_is_not_closed(tmp_path, live, upstream):
    upstream.answer = lambda request: says(request, "x" * 50_000)
    asking, answering = route_in(tmp_path / "a", live), route_in(tmp_path / "b", live)
    with Gateway(tmp_path / "log") as gateway:
        gateway.open(asking)
        gateway.open(answering)
        resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))
        assert ask(asking, CHAT, question(CHAT, "x" * 50_000)).status == 507
        assert (ask(asking, CHAT).status, upstream.requests) == (507, [])
        with pytest.raises(IncompleteRead) as cut:
            ask(answering, RESPONSES, STREAM)
        for route in (asking, answering):
            gateway.close(route.spool)
            assert not read_spool(route.spool).closed
    assert read_spool(answering.spool).exchanges[0].response.read_bytes().startswith(cut.value.partial)


def test_closing_a_call_ends_its_open_exchange(gateway, opened, upstream, hold):
    upstream.answer = lambda _: Served([b"data: {}\n\n", hold])
    route = opened()
    with send(route, RESPONSES, STREAM) as response:
        assert [head.ending for head, _ in recorded(gateway, route)] == ["abandoned"]
        with pytest.raises(IncompleteRead):
            response.read()


def test_threads_open_calls_at_once_with_socket_paths_of_any_length(gateway, tmp_path, live):
    routes = [route_in(tmp_path / ("long" * 50) / str(n), live) for n in range(12)]
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(gateway.open, routes))
        for route in routes:
            assert stat.S_IMODE(route.address.stat().st_mode) == 0o666
            ask(route, CHAT)
        assert list(pool.map(lambda route: len(recorded(gateway, route)), routes)) == [1] * 12


def test_a_spool_is_opened_again_only_while_it_is_empty(gateway, opened):
    route = opened()
    gateway.open(route)
    ask(route, CHAT)
    with pytest.raises(NotReadyError, match="already holds"):
        gateway.open(route)
    assert len(recorded(gateway, route)) == 1


def test_a_torn_head_reads_as_the_one_before_and_an_absent_spool_as_empty(gateway, opened, tmp_path):
    route = opened()
    ask(route, CHAT)
    gateway.close(route.spool)
    [path] = route.spool.glob("*.head")
    path.write_bytes(path.read_bytes()[:-9])
    [spooled] = read_spool(route.spool).exchanges
    assert (spooled.head.ending, spooled.head.status) == ("open", 200)
    gateway.close(tmp_path / "absent")
    assert read_spool(tmp_path / "absent") == ([], True, 0)
