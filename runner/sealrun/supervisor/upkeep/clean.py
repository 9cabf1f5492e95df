"""Removes what crashes left of one store's runs, but only what that store shows to be stored."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from sealrun.base.records import Record, digest_of, encode
from sealrun.errors import EvidenceError, NotReadyError
from sealrun.evidence.journals.entries import CheckReceipt, Event, Receipt
from sealrun.evidence.run_evidence import Evidence
from sealrun.runtime.engine.container import LOCAL_PROBES, PID_LABEL
from sealrun.runtime.paths import CallPaths
from sealrun.runtime.standby import is_standby
from sealrun.scoring.chain import ChainState
from sealrun.scoring.episode import CheckRun
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.calls.scratch import RunFolder, check_job, replay_folder
from sealrun.supervisor.freezing.brought_images import brought_images, forget_brought
from sealrun.supervisor.freezing.environments import built_name
from sealrun.supervisor.held.containers import HELD_FOLDER, held_labels, needs_container
from sealrun.supervisor.machine import Machine


class Leftover(Record):
    """Something that `clean` removed, or in a dry run would remove."""

    kind: Literal["container", "folder", "staged file", "image"]
    name: str
    run: str | None = None


class Kept(Record):
    """Something that `clean` left alone, and why."""

    run: str
    reason: Literal["supervised", "unstored", "unknown", "damaged"]
    # The call's id, the path or container that this store cannot account for, or the damage.
    detail: str | None = None


class Cleaned(Record):
    """What `clean` removed and what it kept."""

    format: Literal[1] = 1
    dry_run: bool
    removed: tuple[Leftover, ...]
    kept: tuple[Kept, ...]


def clean(machine: Machine, dry_run: bool, images: bool = False) -> Cleaned:
    """Remove the containers, folders and staged files that no run of this store needs.

    With `images`, also those that were built or pulled for its studies, and that no open run uses.
    """
    catalog = machine.catalog
    found: list[Leftover | Kept] = []
    for run in catalog.runs():
        record = digest_of(encode(run))
        try:
            found += _clean_run(machine, RunFolder(machine.scratch, run.id, record), dry_run)
        except EvidenceError as error:
            found.append(Kept(run=run.id, reason="damaged", detail=str(error)))
        found += _clean_replay(machine, replay_folder(machine.scratch, run.id, record), dry_run)
    found += [Kept(run=run, reason="damaged", detail=detail) for run, detail in catalog.damaged.items()]
    found += clean_probes(machine, dry_run)
    found += _remove(machine, _spent_images(machine), dry_run) if images else []
    found += [Leftover(kind="staged file", name=str(path)) for path in catalog.backend.sweep(not dry_run)]
    return Cleaned(
        dry_run=dry_run,
        removed=tuple(item for item in found if isinstance(item, Leftover)),
        kept=tuple(item for item in found if isinstance(item, Kept)),
    )


def _spent_images(machine: Machine) -> list[Leftover]:
    """An image that this store does not know may be another store's."""
    needed: set[str] = set()
    built = brought_images(machine)
    for run in machine.catalog.runs():
        with suppress(EvidenceError):
            study = machine.catalog.open_run(run.id).study
            names = {built_name(e.dockerfile, study.inputs) for e, _ in study.environments() if e.dockerfile}
            built |= names
            if machine.catalog.is_open(run.id):
                needed |= names | {e.image for e, _ in study.environments() if e.image}
    return [
        Leftover(kind="image", name=name) for name in sorted(built - needed) if machine.engine.image(name)
    ]


def _clean_run(machine: Machine, folder: RunFolder, dry_run: bool) -> list[Leftover | Kept]:
    existed = folder.root.exists()
    if not existed and not machine.engine.containers(folder.labels):
        return []
    with ExitStack() as stack:
        try:
            # Taking the lock makes the folder, which a dry run must not do.
            if existed or not dry_run:
                stack.enter_context(folder.held())
        except NotReadyError:
            return [Kept(run=folder.run, reason="supervised")]
        found = list(_leftovers(machine, machine.catalog.open_run(folder.run), folder))
        # An open run keeps its own folder, which is its supervisors' lock.
        finished = not machine.catalog.is_open(folder.run) and not any(isinstance(f, Kept) for f in found)
        if finished and existed:
            found.append(Leftover(kind="folder", name=str(folder.root), run=folder.run))
        _remove(machine, [item for item in found if isinstance(item, Leftover)], dry_run)
        if finished and not dry_run:
            folder.remove()
        return found


def _clean_replay(machine: Machine, folder: RunFolder, dry_run: bool) -> list[Leftover]:
    """Nothing that a killed replay left is evidence. One that is still at work holds its folder."""
    if not folder.root.exists():
        return []
    with ExitStack() as stack:
        try:
            stack.enter_context(folder.held())
        except NotReadyError:
            return []
        names = machine.engine.containers(folder.labels)
        found = [Leftover(kind="container", name=name, run=folder.run) for name in names]
        found.append(Leftover(kind="folder", name=str(folder.root), run=folder.run))
        return _remove(machine, found, dry_run)


def _leftovers(machine: Machine, evidence: Evidence, folder: RunFolder) -> Iterator[Leftover | Kept]:
    """A copy of this store names its containers and folders alike, so what is unknown here stays."""
    run, containers = folder.run, set(machine.engine.containers(folder.labels))
    for name in sorted(filter(is_standby, containers)):
        containers.remove(name)
        yield Leftover(kind="container", name=name, run=run)
    for chain in evidence.study.chains:
        done, unstored = _jobs(evidence, chain, folder)
        for name in sorted(containers.intersection(map(folder.container, done))):
            containers.remove(name)
            yield Leftover(kind="container", name=name, run=run)
        held = containers.intersection(
            machine.engine.containers(held_labels(folder, chain.id)) if containers else ()
        )
        containers -= held
        if not unstored:
            yield from (Leftover(kind="container", name=name, run=run) for name in sorted(held, reverse=True))
        root = folder.chain(chain.id)
        stored = {folder.paths(chain.id, job).root for job in done}
        present = _job_folders(root)
        unknown = [path for path in present if path not in stored]
        if unstored:
            containers.discard(folder.container(unstored))
            yield Kept(run=run, reason="unstored", detail=unstored)
        else:
            started = [path for path in unknown if os.path.lexists(CallPaths(path).started)]
            yield from (Kept(run=run, reason="unknown", detail=str(path)) for path in started)
            if root.exists() and not started:
                yield Leftover(kind="folder", name=str(root), run=run)
                continue
        # The chain's workspace and HOME are part of the evidence that stays.
        yield from (Leftover(kind="folder", name=str(path), run=run) for path in present if path in stored)
    yield from (Kept(run=run, reason="unknown", detail=name) for name in sorted(containers))


def _job_folders(chain: Path) -> list[Path]:
    found = sorted(chain.iterdir()) if chain.is_dir() else []
    return [path for path in found if path.name not in ("workspace", "home", HELD_FOLDER)]


def _jobs(evidence: Evidence, chain: Chain, folder: RunFolder) -> tuple[list[str], str | None]:
    """The calls and checks whose leftovers the store does not need, and the call that still needs its own."""
    events = evidence.journal(chain).events
    state = ChainState(evidence.study, chain, events)
    done = [job for event in events if (job := _stored_job(event, chain, folder))]
    if (step := state.next_step) and needs_container(evidence.study, chain, step):
        return done, step.call if isinstance(step, CheckRun) else step.id
    # A check that was cut short is run again from the start.
    if isinstance(step, CheckRun):
        done.append(check_job(step.call, step.check.id))
    return done, state.open.call.id if state.open else None


def _stored_job(event: Event, chain: Chain, folder: RunFolder) -> str | None:
    if isinstance(event, CheckReceipt):
        return check_job(event.call, event.check)
    if not isinstance(event, Receipt):
        return None
    # Another machine may have written the call off, without the output that lies here.
    written_off = event.stdout is None and folder.paths(chain.id, event.call).stdout.exists()
    return None if written_off else event.call


def clean_probes(machine: Machine, dry_run: bool = False) -> list[Leftover]:
    """Remove the containers that belong to no run, once the process that started them has ended."""
    probes = machine.engine.labelled(LOCAL_PROBES)
    orphans = [name for name in sorted(probes) if _has_ended(probes[name].get(PID_LABEL, ""))]
    return _remove(machine, [Leftover(kind="container", name=name) for name in orphans], dry_run)


def _has_ended(pid: str) -> bool:
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except (PermissionError, ValueError, OverflowError):
        # Another user's process, or a label that sealrun did not write.
        pass
    return False


def _remove(machine: Machine, leftovers: list[Leftover], dry_run: bool) -> list[Leftover]:
    if not dry_run:
        # Containers go first, as they may still be writing to the folders.
        for leftover in sorted(leftovers, key=lambda leftover: leftover.kind != "container"):
            if leftover.kind == "container":
                machine.engine.remove(leftover.name)
            elif leftover.kind == "image":
                machine.engine.remove_image(leftover.name)
                forget_brought(machine, leftover.name)
            else:
                remove_folder(Path(leftover.name))
    return leftovers
