"""The real command line, which kills its own process group at a chosen moment.

    python victim.py PLAN LOG ARGUMENT...

PLAN is JSON. `points` names moments next to durable steps, `matching` is a pattern for such names, `recovery`
is the Nth such moment inside a recovery, and `seconds` is a delay after the imports. The first that comes is
fatal. LOG gets a line of JSON for each moment passed, for each gateway used, and for the kill.
"""

import json
import os
import re
import signal
import sys
import threading
import traceback
from collections import Counter
from functools import wraps

import docker

from sealrun import supervisor
from sealrun.cli.main import main
from sealrun.gateway.client import Gateway
from sealrun.runtime import capture
from sealrun.store.backends.interface import StagedFile
from sealrun.store.backends.local import LocalBackend
from sealrun.supervisor.calls.scratch import RunFolder

SUPERVISOR = os.path.dirname(supervisor.__file__)


class Victim:
    def __init__(self, plan, log):
        self.plan = plan
        self.log = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        # Held until death, so that one kill is never counted for two moments.
        self.lock = threading.RLock()
        self.thread = threading.local()
        self.steps = Counter()
        self.recovery_moments = 0

    def note(self, **fields):
        os.write(self.log, json.dumps(fields).encode() + b"\n")

    def die(self, kind, point=None):
        with self.lock:
            self.note(killed=kind, at=point)
            os.killpg(os.getpid(), signal.SIGKILL)

    def reach(self, point, recovering):
        with self.lock:
            self.note(point=point)
            self.recovery_moments += recovering
            pattern = self.plan.get("matching")
            if point in self.plan.get("points", ()) or (pattern and re.match(pattern, point)):
                self.die("point", point)
            if recovering and self.recovery_moments == self.plan.get("recovery"):
                self.die("recovery", point)

    def around(self, function, describe, sides=("before", "after")):
        """A step is named by its job, or else by its caller, since threads make its number vary."""

        @wraps(function)
        def step(*args, **options):
            stack = [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())]
            callers = [code.co_name for code in stack if code.co_filename.startswith(SUPERVISOR)]
            what = describe(*args)
            if not what or not callers:
                return function(*args, **options)
            # Within a job the caller varies too: one chain may find stored what the other has just put.
            name = f"{what} for {getattr(self.thread, 'job', callers[0])}"
            self.steps[name] += 1
            name += f" #{self.steps[name]}"
            if "before" in sides:
                self.reach(f"before {name}", "recover" in callers)
            result = function(*args, **options)
            self.reach(f"after {name}", "recover" in callers)
            return result

        return step

    def watch(self, owner, method, what):
        setattr(owner, method, self.around(getattr(owner, method), lambda *_: what))

    def arm(self):
        self.follow_jobs_and_gateways()
        LocalBackend.create_from = self.around(
            LocalBackend.create_from, lambda _, key, staged: "storing " + without_ids(key)
        )
        StagedFile.append = self.around(StagedFile.append, begins_a_pack, sides=("after",))
        self.watch(docker.APIClient, "create_container_from_config", "creating the container")
        self.watch(docker.APIClient, "start", "starting the container")
        self.watch(docker.APIClient, "rename", "naming the standby")
        self.watch(docker.APIClient, "remove_container", "removing the container")
        self.watch(Gateway, "open", "opening the gateway")
        Gateway.close = self.around(Gateway.close, lambda _, spool: spool.exists() and "closing the gateway")
        fence = capture.fence
        for name, module in list(sys.modules.items()):
            if name.startswith("sealrun.") and vars(module).get("fence") is fence:
                self.watch(module, "fence", "fencing")
        if "seconds" in self.plan:
            timer = threading.Timer(self.plan["seconds"], self.die, ["time"])
            timer.daemon = True
            timer.start()

    def follow_jobs_and_gateways(self):
        paths, open_route = RunFolder.paths, Gateway.open

        def paths_of_job(folder, chain, job):
            if threading.current_thread() is not threading.main_thread():
                self.thread.job = job
            return paths(folder, chain, job)

        def open_and_note(gateway, route):
            open_route(gateway, route)
            self.note(gateway=gateway.pid)

        RunFolder.paths, Gateway.open = paths_of_job, open_and_note


def without_ids(key):
    key = re.sub(r"^runs/[^/]+", "runs/*", key)
    return re.sub(r"[0-9a-f]{12,}", "*", key)


def begins_a_pack(staged, data):
    """Other files are staged in one write, so the moment before they are stored covers them."""
    in_pack = sys._getframe(2).f_code.co_filename.endswith("pack_writer.py")
    return in_pack and staged.size == 0 and len(data) > 0 and "staging part of a pack"


if __name__ == "__main__":
    victim = Victim(json.loads(sys.argv.pop(1)), sys.argv.pop(1))
    victim.arm()
    try:
        main()
    finally:
        # A kill that came after the command's end would not have hit a supervisor.
        victim.lock.acquire()
