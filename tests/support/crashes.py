"""A study whose calls a test can hold open at the provider, and the means to crash it there."""

import os
import signal
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sealrun.runtime.engine.docker_engine import Engine
from tests.support.lab import asking, containers, task, until
from tests.support.upstream import Upstream, says

# Its answer shows every prompt that the workspace has seen.
DIARIST = "text = sys.stdin.read(); open('diary', 'a').write(text); print(ask(text), open('diary').read())"


class Held:
    """Answers at once, apart from request number `hold`, which waits for `release`."""

    def __init__(self, lab, upstream, hold):
        self.lab, self.upstream, self.hold = lab, upstream, hold
        self.release = threading.Event()
        self.reply = says
        self.processes = []
        upstream.answer = self._answer

    def _answer(self, request):
        if len(self.upstream.requests) == self.hold:
            self.release.wait(120)
        return self.reply(request)

    @property
    def prompts(self):
        return [request.body["messages"][0]["content"] for request in self.upstream.requests]

    def start(self, **keys):
        """Returns the supervisor, once the held request has arrived."""
        defaults = {
            "actor": asking(DIARIST),
            "providers": {"main": {"base_url": self.upstream.base_url}},
            "tasks": [task(name, name) for name in "abc"],
            "chain": True,
        }
        self.lab.write(**defaults | keys)
        process = self.lab.start("run", self.lab.study, "--json")
        self.processes.append(process)
        until(lambda: len(self.upstream.requests) >= self.hold or process.poll() is not None)
        assert process.poll() is None, process.communicate()[1].decode()
        return process

    def crash(self, **keys):
        kill(self.start(**keys))

    def let_finish(self):
        """With no supervisor. Returns the call's folder."""
        self.release.set()
        until(lambda: captures(self.lab, "status"))
        return captures(self.lab, "status")[0].parent.parent


@contextmanager
def holding(lab, hold=2):
    with Upstream() as upstream:
        held = Held(lab, upstream, hold)
        try:
            yield held
        finally:
            held.release.set()
            for process in held.processes:
                if process.returncode is None:
                    kill(process)
            for run in lab.catalog.runs():
                remove_containers(lab, run.id)


def kill(process):
    with process:
        process.kill()


def cut_power(lab, process):
    """The gateway is stopped first, so that neither it nor the actor sees the other die."""
    (gateway,) = _children(process)
    os.kill(gateway, signal.SIGSTOP)
    try:
        kill(process)
        remove_containers(lab)
    finally:
        os.kill(gateway, signal.SIGKILL)


def _children(process):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if path.read_text().rpartition(")")[2].split()[1] == str(process.pid):
                found.append(int(path.parent.name))
    return found


def remove_containers(lab, ref="latest"):
    with closing(Engine.connect()) as engine:
        for name in containers(lab.catalog.open_run(lab.catalog.find(ref).run.id)):
            engine.remove(name)


def captures(lab, name):
    return list(lab.scratch.glob(f"runs/*/*/*/io/{name}"))


def left(lab):
    """The containers of the lab's latest run."""
    return containers(lab.catalog.find("latest"))


def files(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {path: path.read_bytes() if path.is_file() else None for path in paths}
