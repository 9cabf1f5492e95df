"""Runs a short command just as an actor would be run, in an empty workspace. Nothing is kept."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sealrun.base.records import Digest
from sealrun.evidence.capture import Process
from sealrun.runtime.engine.container import PROBE_LABELS, actor_user
from sealrun.runtime.engine.docker_engine import probe_name
from sealrun.runtime.paths import CallPaths, using_scratch
from sealrun.runtime.sandbox import Job, Sandbox
from sealrun.study.manifest.limits import Limits

_SECONDS = 120


class Probed(NamedTuple):
    process: Process
    stdout: str
    stderr: str


class Probe(NamedTuple):
    sandbox: Sandbox
    paths: CallPaths

    def run(
        self, image: Digest, argv: tuple[str, ...], tool: Path | None = None, gateway: bool = False
    ) -> Probed:
        paths = self.paths
        job = Job(
            name=probe_name(),
            labels=dict(PROBE_LABELS),
            image=image,
            argv=argv,
            env={},
            workspace=paths.root / "workspace",
            home=paths.root / "home",
            tool=tool,
            gateway=gateway,
            seconds=_SECONDS,
            limits=Limits(output_mb=1),
        )
        with using_scratch(paths.root):
            for folder in (job.workspace, job.home):
                folder.mkdir()
                os.chown(folder, *actor_user())
        try:
            return Probed(self.sandbox.run(job, paths), _text(paths.stdout), _text(paths.stderr))
        finally:
            self.sandbox.remove(job.name)


@contextmanager
def open_probe(sandbox: Sandbox) -> Iterator[Probe]:
    """For one command. It lies in the scratch folder, as calls do."""
    sandbox.require_ready()
    scratch = sandbox.settings.scratch
    with ExitStack() as stack:
        with using_scratch(scratch):
            made = TemporaryDirectory(prefix="probe-", dir=scratch, ignore_cleanup_errors=True)
            paths = CallPaths(Path(stack.enter_context(made)).absolute())
            paths.create()
            paths.stdin.touch()
        yield Probe(sandbox, paths)


def _text(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.exists() else ""
