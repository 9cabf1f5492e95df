"""Scenarios in which a run's own supervisor, gateway or container is killed. They need Linux and `docker`."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path


def recovered(release):
    """Each paragraph deals with one task of the study's chain, in order."""
    supervisor = release.start("run", release.study)
    _until(lambda: any(release.store.glob("runs/*/chains/*/[0-9]*")))
    _kill(supervisor)

    supervisor = release.start("run", release.study)
    _await_request(release)
    _kill(supervisor)
    release.provider.let_go.release()
    release.call("verify", "latest", "--keep", codes=[1])

    supervisor = release.start("run", release.study)
    _await_request(release)
    os.kill(_gateway(supervisor), signal.SIGKILL)
    release.provider.let_go.release()

    _await_request(release)
    subprocess.run(["docker", "kill", *_containers(release)], check=True)
    release.provider.let_go.release()

    _await_request(release)
    _lose_machine(release, supervisor)
    release.keep("run", release.finish("run", release.study))


def left_open(release):
    supervisor = release.start("run", release.study)
    _await_request(release)
    _lose_machine(release, supervisor)
    release.keep("open", release.json("show", "latest")["run"])


def reconstructed(release):
    """The CLI stays after each result. Its first container is killed then, and its second is left alone."""
    supervisor = release.start("run", release.study)
    _until(lambda: any(b'"type":"result"' in path.read_bytes() for path in _outputs(release)))
    # The trace is written a little later than the result.
    time.sleep(3)
    subprocess.run(["docker", "kill", *_containers(release)], check=True)
    supervisor.communicate()
    release.keep("run", release.json("show", "latest")["bundle"])


def check_killed(release):
    supervisor = release.start("run", release.study)
    _until(lambda: any(b"checking" in path.read_bytes() for path in _outputs(release)))
    subprocess.run(["docker", "kill", *_containers(release)], check=True)
    supervisor.communicate()
    release.keep("run", release.json("show", "latest")["bundle"])


def _outputs(release):
    return release.scratch.glob("runs/*/*/*/io/stdout")


def _lose_machine(release, supervisor):
    gateway = _gateway(supervisor)
    _kill(supervisor)
    os.kill(gateway, signal.SIGKILL)
    subprocess.run(["docker", "rm", "--force", *_containers(release)], check=True)
    release.provider.let_go.release()
    shutil.rmtree(release.scratch / "runs")


def _kill(supervisor):
    supervisor.kill()
    supervisor.wait()


def _gateway(supervisor):
    """It is the supervisor's only child."""
    threads = Path(f"/proc/{supervisor.pid}/task").iterdir()
    (child,) = [child for thread in threads for child in (thread / "children").read_text().split()]
    return int(child)


def _containers(release):
    """Only those of this scenario, whose scratch folder has a random name."""
    label = f"label=sealrun.host={os.readlink(release.scratch / 'host')}"
    return subprocess.check_output(["docker", "ps", "--quiet", "--filter", label], text=True).split()


def _await_request(release):
    _until(lambda: release.provider.held.acquire(blocking=False))


def _until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("The run did not get as far as the scenario expects.")
        time.sleep(0.001)
