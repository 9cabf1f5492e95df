"""Runs an environment's `prepare` command: once, with the network and with no keys."""

import shlex
from pathlib import Path
from tempfile import mkdtemp

from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Process
from sealrun.runtime.engine.container import PROBE_LABELS
from sealrun.runtime.engine.docker_engine import probe_name
from sealrun.runtime.paths import CallPaths
from sealrun.runtime.sandbox import Job, Sandbox
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.study.frozen.pins import ImagePin
from sealrun.study.frozen.prepared import Prepared
from sealrun.study.manifest.environment import PREPARE_SECONDS, Environment, workdir_of
from sealrun.study.manifest.limits import Limits
from sealrun.supervisor.calls.folders import Folder
from sealrun.supervisor.machine import Machine

_SHOWN_BYTES = 2000


def prepare(
    machine: Machine,
    writer: ObjectWriter,
    base: ImagePin,
    start: Prepared,
    environment: Environment,
    limits: Limits,
    label: str,
) -> Prepared:
    argv = environment.prepare or ()
    machine.say(f"Preparing the workspace of {label}: {shlex.join(argv)}")
    sandbox = Sandbox(machine.engine, machine.settings, base)
    paths = CallPaths(Path(mkdtemp(dir=machine.scratch.root, prefix="prepare-")))
    workspace, home = (Folder(paths.root / name, sandbox.owner) for name in ("workspace", "home"))
    job = Job(
        name=probe_name(),
        labels=dict(PROBE_LABELS),
        image=start.image.id,
        argv=argv,
        env=environment.env or {},
        workdir=workdir_of(environment),
        workspace=workspace.path,
        home=home.path,
        tool=None,
        gateway=False,
        network=True,
        root=bool(environment.root),
        writable_root=bool(environment.writable_root),
        seconds=environment.prepare_seconds or PREPARE_SECONDS,
        limits=limits,
    )
    try:
        paths.create()
        paths.stdin.write_bytes(b"")
        workspace.lay(writer, start.snapshot)
        home.lay(writer, trees.EMPTY)
        if fault := _fault(sandbox.run(job, paths), job):
            log = "\n".join(filter(None, map(_end_of, (paths.stdout, paths.stderr))))
            raise NotReadyError(f"`prepare` of {label} {fault}." + (f" Its log ends:\n{log}" if log else ""))
        return Prepared(
            image=start.image,
            snapshot=workspace.take(writer, limits),
            stdout=writer.put_file(paths.stdout),
            stderr=writer.put_file(paths.stderr),
        )
    finally:
        sandbox.remove(job.name)
        if job.root:
            sandbox.reclaim(paths.root, whole=True)
        remove_folder(paths.root)


def _fault(process: Process, job: Job) -> str | None:
    status = process.status
    if status and status.exit_code == 0 and status.stopped is None:
        return None
    if process.out_of_memory:
        return "ran out of memory. Raise `memory_mb` under `limits`"
    if status is None:
        return f"did not run to its end ({process.engine_error or 'it was interrupted'}). Run again"
    if status.start_error:
        return f"could not be started ({status.start_error}). Use an image that has this program"
    if status.stopped == "deadline":
        return f"took more than {job.seconds:g} s. Raise `prepare_seconds`"
    if status.stopped:
        return "printed too much. Raise `output_mb` under `limits`"
    return f"ended with code {status.exit_code}. Mend the command or its image"


def _end_of(path: Path) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _SHOWN_BYTES))
        text = file.read().decode(errors="replace").strip()
    return "".join(c if c.isprintable() or c in "\n\t" else " " for c in text)
