"""Runs a command check in a container of its own, on a copy of the snapshot."""

from collections.abc import Callable

from sealrun.base.records import now
from sealrun.errors import NotReadyError
from sealrun.evidence.journals.entries import CheckReceipt, Event
from sealrun.runtime.sandbox import Job
from sealrun.scoring.episode import CheckRun
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.checkout import checkout, remove_folder
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.environment import relaxations, workdir_of
from sealrun.supervisor.calls.collector import store_capture, store_snapshot
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.dependencies import mounts, shared_in
from sealrun.supervisor.calls.disk import require_room, was_full


def check_job(call: str, check: str) -> str:
    """What its container and its folder are named by, as a call's are by the call's id."""
    return f"{call} check {check}"


def run_check(
    resources: CallResources,
    chain: Chain,
    step: CheckRun,
    derived: ObjectReader,
    record: Callable[[Event], None],
) -> None:
    study, sandbox = resources.study, resources.sandbox
    key = check_job(step.call, step.check.id)
    paths = resources.folder.paths(chain.id, key)
    environment = study.environment(step.task)
    job = Job(
        name=resources.folder.container(key),
        labels=resources.folder.labels,
        image=study.image(step.task).id,
        argv=step.check.run or (),
        env=environment.env or {},
        workdir=workdir_of(environment),
        shared=mounts(resources, shared_in(derived, step.workspace, environment)),
        root=bool(environment.root),
        writable_root=bool(environment.writable_root),
        workspace=paths.root / "workspace",
        home=paths.root / "home",
        tool=None,
        gateway=False,
        seconds=step.check.seconds or study.manifest.limits.check_seconds,
        limits=study.manifest.limits,
    )
    # A check asks no model and changes no chain, so one that a crash cut short is simply run again.
    if paths.root.exists():
        sandbox.remove(job.name)
        if job.root:
            sandbox.reclaim(paths.root, whole=True)
        remove_folder(paths.root)
    require_room(resources.folder.root)
    paths.create()
    paths.stdin.write_bytes(b"")
    checkout(derived, step.workspace, job.workspace, sandbox.owner, shared=False)
    checkout(derived, trees.EMPTY, job.home, sandbox.owner)
    process = sandbox.run(job, paths)
    if was_full(paths):
        raise NotReadyError(f"the disk filled up during check {step.check.id}. Free some space.")
    with resources.batch() as batch:
        store_snapshot(batch, derived, step.workspace)
        receipt = CheckReceipt(
            at=now(),
            call=step.call,
            check=step.check.id,
            workspace=step.workspace,
            process=process,
            stdout=store_capture(batch, paths.stdout),
            stderr=store_capture(batch, paths.stderr),
            relaxed=relaxations(environment),
        )
    record(receipt)
    sandbox.remove(job.name)
    remove_folder(paths.root)
