"""The init, as PID 1 of real containers."""

import contextlib
import json
import random
import shutil
import socketserver
import subprocess
import sys
import threading

import pytest

from sealrun.runtime.init_files import init_sources
from sealrun.study.manifest.limits import Limits

pytestmark = pytest.mark.engine
FINAL = {"final_events": ("turn.completed",), "linger_seconds": 0.2}


def python(source):
    return ("python3", "-c", source)


def test_a_large_awkward_prompt_arrives_byte_for_byte(call):
    prompt = b"--help \"a\" 'b' $(id) \r\n\0" + random.Random(1).randbytes(300_000)
    done = call(
        "cat /dev/stdin > /dev/stdout; printf 'no newline\\377' > /dev/stderr; exit 42", stdin=prompt
    ).run()
    assert (done.stdout, done.stderr) == (prompt, b"no newline\xff")
    assert (done.status.exit_code, done.status.stopped, done.process.out_of_memory) == (42, None, False)


def test_a_split_character_a_huge_line_and_a_torn_line_are_kept_though_the_prompt_is_never_read(call):
    source = r"""
import os, sys, time
os.write(1, b'\xc3'); time.sleep(0.05); os.write(1, b'\xa9\n')
sys.stdout.write('"' + 'x' * 20_000_000 + '"\n{"torn')"""
    done = call(python(source), stdin=b"x" * 1_000_000).run()
    assert done.stdout == 'é\n"'.encode() + b"x" * 20_000_000 + b'"\n{"torn'
    assert done.status.exit_code == 0


@pytest.mark.parametrize(
    ("script", "stream"), [("yes", "stdout"), ("head -c 1048577 /dev/zero >&2", "stderr")]
)
def test_output_past_the_limit_stops_the_actor_and_is_counted(call, script, stream):
    done = call(script, limits=Limits(output_mb=1)).run()
    assert done.status.stopped == "output"
    assert len(getattr(done, stream)) == 1 << 20
    assert getattr(done.status, f"{stream}_dropped") > 0


def test_output_of_exactly_the_limit_is_whole(call):
    done = call("head -c 1048576 /dev/zero", limits=Limits(output_mb=1)).run()
    assert (len(done.stdout), done.status.stopped, done.status.stdout_dropped) == (1 << 20, None, 0)


def test_the_deadline_kills_an_actor_that_ignores_term_and_its_detached_child(call, engine):
    script = "trap '' TERM; echo so far; setsid sh -c 'while :; do echo x >> log; sleep .1; done' & sleep 999"
    done = call(script, seconds=2).run()
    assert (done.status.stopped, done.status.exit_code, done.stdout) == ("deadline", 137, b"so far\n")
    assert not engine.state(done.job.name).running


def test_a_child_that_holds_the_pipes_does_not_keep_a_finished_call_open(call):
    done = call("setsid sleep 999 & echo done; kill -TERM $$").run()
    assert (done.status.stopped, done.status.exit_code, done.stdout) == (None, 143, b"done\n")


def test_an_actor_that_stays_after_its_final_event_is_stopped(call):
    source = (
        "import json, time; print(json.dumps({'text': 'x' * 200_000, 'type': 'turn.completed'}), flush=True)"
    )
    done = call(python(source + "; time.sleep(999)"), **FINAL).run()
    assert done.status.stopped == "lingered"
    assert json.loads(done.stdout)["type"] == "turn.completed"


def test_silence_after_anything_but_a_final_event_is_left_alone(call):
    outputs = [
        '{"type": "item", "item": {"type": "turn.completed"}}',
        '["turn.completed"]',
        '{"type": "turn.completed"',
        '{"type": "turn.completed"}\n{"type": "turn.started"}',
    ]
    done = call(("sh", "-c", 'for text; do echo "$text"; sleep .4; done', "sh", *outputs), **FINAL).run()
    assert (done.status.stopped, done.status.exit_code) == (None, 0)


@pytest.mark.parametrize(
    ("argv", "reason"),
    [(("nöne",), "nöne: No such file"), (("/etc/hosts",), "Permission denied"), (("sh", "\0"), "null byte")],
)
def test_a_program_that_cannot_be_started_has_no_exit_code(call, argv, reason):
    status = call(argv).run().status
    assert status.exit_code is None
    assert reason in status.start_error


def test_the_actor_cannot_touch_the_capture_or_the_init(call):
    source = """
import os
print("kept", flush=True)
for attempt in (
    lambda: os.listdir("/.sealrun/private/io"),
    lambda: os.readlink("/proc/1/fd/3"),
    lambda: os.ftruncate(1, 0),
    lambda: os.kill(1, 9),
    lambda: os.setuid(0),
    lambda: open("/.sealrun/init/init.pyc", "w"),
):
    try:
        attempt()
    except OSError:
        print("refused")"""
    assert call(python(source)).run().stdout == b"kept\n" + b"refused\n" * 6


def test_the_actor_and_not_the_init_dies_when_memory_runs_out(call):
    done = call(python("x = b'x' * 500_000_000"), limits=Limits(memory_mb=48)).run()
    assert (done.status.exit_code, done.process.out_of_memory) == (137, True)
    done.sandbox.remove(done.job.name)
    assert done.wait().process.out_of_memory


def test_orphans_are_reaped_and_the_process_limit_holds(call):
    source = """
import os, time
for _ in range(40):
    os.system("true &")
    time.sleep(0.005)
time.sleep(0.3)
children = 0
try:
    while os.fork():
        children += 1
    time.sleep(999)
except BlockingIOError:
    print(children)"""
    assert call(python(source), limits=Limits(processes=16)).run().stdout == b"15\n"


def test_capture_that_cannot_be_written_leaves_no_status(call):
    failing = call("echo lost")
    (failing.paths.io / "stdout").mkdir()
    failing.run()
    assert failing.status is None
    assert "could not write" in failing.process.engine_error


def test_a_disk_that_fills_during_the_call_leaves_no_status(call):
    failing = call("head -c 1000000 /dev/zero")
    mount = ["mount", "-t", "tmpfs", "-o", "size=64k,mode=777", "tmpfs", failing.paths.io]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        failing.paths.stdin.touch()
        failing.run()
        assert failing.status is None
        assert "may be full" in failing.process.engine_error
        assert 0 < len(failing.stdout) < 1_000_000
    finally:
        subprocess.run(["umount", "--lazy", failing.paths.io], check=True)


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(65536):
            self.request.sendall(data)
        self.request.sendall(b"bye")


def test_the_relay_passes_concurrent_connections_at_once_and_whole(call):
    source = """
import os, socket, threading
connections = [socket.create_connection(("localhost", 8787)) for _ in range(4)]
for connection in reversed(connections):
    connection.sendall(b"?")
    assert connection.recv(1) == b"?"
for connection in connections:
    data = os.urandom(5_000_000)
    threading.Thread(target=lambda: (connection.sendall(data), connection.shutdown(socket.SHUT_WR))).start()
    print(connection.makefile("rb").read() == data + b"bye")"""
    relayed = call(python(source), gateway=True)
    with contextlib.chdir(relayed.paths.io):
        server = socketserver.ThreadingUnixStreamServer(relayed.paths.gateway.name, Echo)
    relayed.paths.gateway.chmod(0o666)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            relayed.run()
        finally:
            server.shutdown()
    assert (relayed.stdout, relayed.stderr) == (b"True\n" * 4, b"")


def test_a_gateway_that_is_gone_closes_the_connection_and_the_call_goes_on(call):
    source = "import socket; print(socket.create_connection(('127.0.0.1', 8787)).recv(1))"
    done = call(python(source), gateway=True).run()
    assert (done.stdout, done.status.exit_code) == (b"b''\n", 0)


def test_the_init_refuses_to_run_outside_a_container(tmp_path):
    for source in init_sources():
        shutil.copy(source, tmp_path)
    init = tmp_path / "init.py"
    done = subprocess.run([sys.executable, "-B", init], capture_output=True, text=True)
    assert done.returncode == 1
    assert "only as PID 1" in done.stderr
