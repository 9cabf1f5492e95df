"""Stores what a stopped container left on disk, and describes it in a receipt."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sealrun.actors.interface import Adapter
from sealrun.base.records import Digest, now
from sealrun.evidence.capture import Exchange, Process
from sealrun.evidence.journals.entries import Call, Receipt
from sealrun.gateway.spool import Spool, read_spool
from sealrun.runtime.paths import CallPaths
from sealrun.store.objects.interface import ObjectReader, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.from_folder import TooLargeError
from sealrun.study.manifest.limits import Limits
from sealrun.supervisor.calls.disk import was_full
from sealrun.supervisor.calls.folders import Folder


@dataclass(frozen=True)
class Collector:
    """Makes the receipts of one chain's calls."""

    adapter: Adapter
    limits: Limits
    workspace: Folder
    home: Folder
    has_gateway: bool

    def collect(
        self,
        batch: ObjectWriter,
        call: Call,
        paths: CallPaths,
        process: Process,
        shared: Mapping[str, trees.Entry],
    ) -> Receipt:
        """Store a stopped call's output, snapshots and exchanges, and return its receipt."""
        disk_full = was_full(paths)
        spool = read_spool(paths.spool)
        workspace, workspace_excess = self._snapshot(batch, self.workspace, "the workspace", shared)
        home, home_excess = self._snapshot(batch, self.home, "HOME", {})
        stdout, stderr = store_capture(batch, paths.stdout), store_capture(batch, paths.stderr)
        oversize = workspace_excess or home_excess
        if not (stdout and stderr and (oversize or (workspace and home))):
            # Part of the scratch folder is gone, so the call cannot be judged, however it ended.
            process = process.model_copy(update={"status": None})
        return Receipt(
            at=now(),
            call=call.id,
            process=process,
            stdout=stdout,
            stderr=stderr,
            workspace_before=call.workspace,
            workspace=workspace,
            home=home,
            oversize=oversize,
            disk_full=disk_full,
            traces=self._traces(batch, call.home, home) if home else {},
            gateway="none" if not self.has_gateway else "closed" if spool.closed else "died",
            exchanges=store_exchanges(batch, spool),
            gateway_stall_seconds=spool.stall_seconds,
        )

    def nothing(self, call: Call) -> Receipt:
        """The receipt of a call that may have run, but whose files are on a disk that this machine cannot
        see.
        """
        return Receipt(
            at=now(),
            call=call.id,
            process=Process(status=None),
            stdout=None,
            stderr=None,
            workspace_before=call.workspace,
            workspace=None,
            home=None,
            gateway="died" if self.has_gateway else "none",
        )

    def _snapshot(
        self, batch: ObjectWriter, folder: Folder, name: str, shared: Mapping[str, trees.Entry]
    ) -> tuple[Digest | None, str | None]:
        try:
            return folder.take(batch, self.limits, shared) if folder.path.is_dir() else None, None
        except TooLargeError as error:
            return None, f"{name} has no snapshot: {str(error).replace(str(folder.path), name)}"

    def _traces(self, objects: ObjectReader, before: Digest, after: Digest) -> dict[str, Digest]:
        changed = ((path, entry) for path, _, entry in trees.diff(objects, before, after) if _is_text(path))
        return {
            path: entry.digest
            for path, entry in changed
            if entry and entry.kind == "file" and entry.digest and self.adapter.is_trace(path)
        }


def store_exchanges(batch: ObjectWriter, spool: Spool) -> tuple[Exchange, ...]:
    """Store the bodies of a spool's exchanges, and return their records."""
    exchanges: list[Exchange] = []
    for head, request, response in spool.exchanges:
        stored = batch.put_file(request, like=exchanges[-1].request if exchanges else None)
        exchanges.append(Exchange(**dict(head), request=stored, response=batch.put_file(response)))
    return tuple(exchanges)


def store_capture(batch: ObjectWriter, path: Path) -> Digest | None:
    """Store a captured stream. None if its file is missing."""
    return batch.put_file(path) if path.exists() else None


def store_snapshot(batch: ObjectWriter, derived: ObjectReader, snapshot: Digest) -> None:
    """Store the folders that an overlay made. Their files, and any folder already stored, are there."""
    if snapshot == trees.EMPTY or batch.has(snapshot):
        return
    for entry in trees.read_tree(derived, snapshot):
        if entry.kind == "folder" and entry.digest:
            store_snapshot(batch, derived, entry.digest)
    batch.put(derived.read(snapshot))


def _is_text(path: str) -> bool:
    return path == path.encode(errors="replace").decode()
