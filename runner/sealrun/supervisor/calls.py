"""The life of one call: intent, container, evidence, receipt, and only then removal."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from sealrun.actors.registry import adapter_for
from sealrun.evidence.capture import Allowance, Exchange, Process
from sealrun.evidence.entries import Call, Event, Intent, Receipt
from sealrun.gateway.routes import Route
from sealrun.gateway.spool import read_spool
from sealrun.records import Digest, now
from sealrun.runtime.paths import CallPaths
from sealrun.runtime.sandbox import Job, fence
from sealrun.store import trees
from sealrun.store.checkout import remove_folder
from sealrun.store.objects import ObjectReader, ObjectWriter
from sealrun.store.snapshot import TooLargeError
from sealrun.study.schedule import Chain
from sealrun.supervisor.claims import require_expired
from sealrun.supervisor.context import Context
from sealrun.supervisor.folders import Folder


class Caller:
    """Makes the calls of one chain."""

    def __init__(
        self,
        context: Context,
        chain: Chain,
        derived: ObjectReader,
        record: Callable[[Event], None],
    ) -> None:
        self.context, self.chain = context, chain
        self.derived, self.record = derived, record
        self.study = context.evidence.study
        self.adapter = adapter_for(self.study.actors[chain.arm])
        self.limits = self.study.manifest.limits
        self.upstream = context.upstreams.get(chain.arm)
        root, owner = context.folder.chain(chain.id), context.sandbox.owner
        self.workspace = Folder(root / "workspace", owner)
        self.home = Folder(root / "home", owner)

    def make(self, call: Call) -> None:
        paths = self._prepare(call)
        allowance = Allowance(requests=self.limits.call_requests, tokens=self.limits.call_tokens)
        intent = Intent(at=now(), call=call, host=self.context.host, allowance=allowance)
        self.record(intent)
        self._finish(call, paths, self._start(intent, paths))

    def recover(self, intent: Intent) -> None:
        """Finish a call that an earlier supervisor claimed: start it if it never started, else adopt it."""
        call, context = intent.call, self.context
        paths = context.folder.paths(self.chain.id, call.id)
        if intent.host != context.host or not paths.root.exists():
            self._write_off(intent)
        elif fence(paths):
            context.sandbox.remove(context.folder.container(call.id))
            context.gateway.close(paths.spool)
            self._prepare(call)
            self._finish(call, paths, self._start(intent, paths))
        else:
            self._finish(call, paths, None)

    def _write_off(self, intent: Intent) -> None:
        """The call may have run, and whatever it left is on a disk that this machine cannot see."""
        call = intent.call
        if intent.host != self.context.host:
            require_expired(intent, self.limits)
        with self.context.evidence.objects.batch() as batch:
            self._store_given(batch, call)
        self.record(
            Receipt(
                at=now(),
                call=call.id,
                process=Process(status=None),
                stdout=None,
                stderr=None,
                workspace_before=call.workspace,
                workspace=None,
                home=None,
                gateway="died" if self.upstream else "none",
            )
        )

    def _store_given(self, batch: ObjectWriter, call: Call) -> None:
        batch.put(self.derived.read(call.prompt))
        store_snapshot(batch, self.derived, call.workspace)

    def _prepare(self, call: Call) -> CallPaths:
        paths = self.context.folder.paths(self.chain.id, call.id)
        # The root stays: as long as it exists, this machine knows whether the call ever started.
        remove_folder(paths.io)
        remove_folder(paths.spool)
        paths.create()
        self.workspace.lay(self.derived, call.workspace)
        self.home.lay(self.derived, call.home, afresh=call.number == 1 and not self.study.manifest.keep_home)
        paths.stdin.write_bytes(self.derived.read(call.prompt))
        return paths

    def _start(self, intent: Intent, paths: CallPaths) -> str | None:
        context, call, launch = self.context, intent.call, self.study.freeze.launches[self.chain.arm]
        if self.upstream:
            route = Route(
                provider=self.upstream,
                model=self.study.actors[self.chain.arm].model,
                allowance=intent.allowance,
                socket=paths.socket,
                spool=paths.spool,
                started_file=paths.started,
                status_file=paths.status,
                seconds=self.limits.call_seconds,
            )
            context.gateway.open(route)
        job = Job(
            name=context.folder.container(call.id),
            labels=context.folder.labels,
            image=self.study.freeze.image.id,
            argv=launch.command(call.conversation),
            env={**launch.env, "SEALRUN_CALL": str(call.number)},
            workspace=self.workspace.path,
            home=self.home.path,
            tool=context.tools.get(self.chain.arm),
            gateway=self.upstream is not None,
            seconds=self.limits.call_seconds,
            limits=self.limits,
            final_events=launch.final_events,
        )
        return context.sandbox.start(job, paths)

    def _finish(self, call: Call, paths: CallPaths, complaint: str | None) -> None:
        context, name = self.context, self.context.folder.container(call.id)
        if complaint is None:
            process = context.sandbox.wait(name, paths, self.limits.call_seconds)
        else:
            process = Process(status=None, engine_error=complaint)
        if self.upstream:
            context.gateway.close(paths.spool)
        with context.evidence.objects.batch() as batch:
            self._store_given(batch, call)
            receipt = self._collect(batch, call, paths, process)
        self.record(receipt)
        context.sandbox.remove(name)
        remove_folder(paths.root)

    def _collect(self, batch: ObjectWriter, call: Call, paths: CallPaths, process: Process) -> Receipt:
        workspace, workspace_excess = self._snapshot(batch, self.workspace, "the workspace")
        home, home_excess = self._snapshot(batch, self.home, "HOME")
        gateway, exchanges = self._exchanges(batch, paths)
        return Receipt(
            at=now(),
            call=call.id,
            process=process,
            stdout=store_capture(batch, paths.stdout),
            stderr=store_capture(batch, paths.stderr),
            workspace_before=call.workspace,
            workspace=workspace,
            home=home,
            oversize=workspace_excess or home_excess,
            traces=self._traces(batch, call.home, home) if home else {},
            gateway=gateway,
            exchanges=exchanges,
        )

    def _snapshot(self, batch: ObjectWriter, folder: Folder, name: str) -> tuple[Digest | None, str | None]:
        try:
            return folder.take(batch, self.limits), None
        except TooLargeError as error:
            return None, f"{name} has no snapshot: {str(error).replace(str(folder.path), name)}"

    def _exchanges(
        self, batch: ObjectWriter, paths: CallPaths
    ) -> tuple[Literal["none", "closed", "died"], tuple[Exchange, ...]]:
        if self.upstream is None:
            return "none", ()
        spool = read_spool(paths.spool)
        exchanges: list[Exchange] = []
        for head, request, response in spool.exchanges:
            stored = batch.put_file(request, like=exchanges[-1].request if exchanges else None)
            exchanges.append(Exchange(**dict(head), request=stored, response=batch.put_file(response)))
        return "closed" if spool.closed else "died", tuple(exchanges)

    def _traces(self, objects: ObjectReader, before: Digest, after: Digest) -> dict[str, Digest]:
        return {
            path: entry.digest
            for path, _, entry in trees.diff(objects, before, after)
            if entry
            and entry.kind == "file"
            and entry.digest
            and _is_text(path)
            and self.adapter.is_trace(path)
        }


def store_capture(batch: ObjectWriter, path: Path) -> Digest | None:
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
