"""Each script is a process of its own, since a fork is refused beside the test runner's threads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.lab import until

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores, on Linux"
)

SCRIPT = """
import os, signal, threading, time
from sealrun.base.cores import on_cores
parent = os.getpid()
{}
with on_cores(lambda share: {}, range(100)) as wait:
    open(os.devnull).close()
    found = wait()
print(found and [each for part in found for each in part])
"""


def start(work, before=""):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-W", "error", "-c", SCRIPT.format(before, work)], **pipes)


def test_other_processes_do_the_work_and_its_results_keep_their_order():
    said = start("[n * n for n in share if os.getpid() != parent]").communicate()
    assert said == (f"{[n * n for n in range(100)]}\n", "")


@pytest.mark.parametrize(
    ("work", "before"),
    [
        ("[1 / (n - 50) for n in share]", ""),
        ("[os.kill(os.getpid(), signal.SIGKILL) if n == 50 else n for n in share]", ""),
        ("share", "threading.Thread(target=time.sleep, args=(60,), daemon=True).start()"),
        ("share", "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"),
        ("share", "def refuse(): raise BlockingIOError(11, 'no more processes')\nos.fork = refuse"),
        ("share", "forks = [lambda: os.open('/absent', 0), os.fork]\nos.fork = lambda: forks.pop()()"),
        ("share", "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (20, 20))"),
    ],
    ids=[
        "an error",
        "a killed process",
        "another thread",
        "one core",
        "no fork",
        "no second fork",
        "few descriptors",
    ],
)
def test_the_caller_is_left_to_do_the_work_itself(work, before):
    assert start(work, before).communicate(timeout=50) == ("None\n", "")


def test_no_process_takes_another_share_once_its_parent_was_killed():
    def is_alive(pid):
        try:
            return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    with start("[os.write(1, b'%d\\n' % os.getpid()), time.sleep(2)]") as parent:
        children = [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()
        until(lambda: not any(map(is_alive, children)), 30)
        assert parent.stdout.read() == ""
