import io
import re
from types import SimpleNamespace

from rich.console import Console

from sealrun.cli.views.progress import Progress


def episode(arm, task, status="pending", tokens=None):
    usage = tokens and SimpleNamespace(input=tokens, output=tokens // 10)
    return SimpleNamespace(id=f"{arm}/{task}", arm=arm, status=status, cause=None, checks={}, usage=usage)


def watch(is_terminal):
    """A run that an earlier start left with one of four episodes done, and in which another takes 30 s."""
    console = Console(file=io.StringIO(), force_terminal=is_terminal, width=100, _environ={"TERM": "xterm"})
    episodes = [episode("a", 1, "passed", 1000), episode("a", 2), episode("b", 1), episode("b", 2)]
    clock = SimpleNamespace(now=100.0)
    progress = Progress(episodes, console, lambda: clock.now)
    progress.start()
    clock.now += 30
    progress.finished(episode("b", 1, "failed", 2000))
    progress.stop()
    return console.file.getvalue()


def test_a_log_gets_one_plain_line_for_each_episode():
    assert watch(False) == "b/1 failed  [2 of 4, 3,300 tokens, about 0:01:00 left]\n"


def test_a_terminal_gets_counts_and_tokens_for_each_arm_and_the_time_left():
    shown = " ".join(re.sub(r"\x1b\[[0-9;?]*\w", "", watch(True)).split())
    assert "a 1 of 2 1 0 0 0 1,100 b 1 of 2 0 1 0 0 2,200" in shown
    assert "about 0:01:00 left" in shown
