"""Tries commits several at a time, and keeps each outcome in the cache, so that a stop loses nothing."""

import json
import secrets
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten

from sealrun.base.bundled import this_build
from sealrun.base.records import decode, digest_of, encode
from sealrun.base.wording import counted
from sealrun.errors import EvidenceError, InputError, NotReadyError, SetupError
from sealrun.evidence.catalog import Catalog
from sealrun.importers.commits.soundness import Proof, Trial, prove
from sealrun.importers.commits.task_folder import Candidate, TaskWriter
from sealrun.runtime.cache import key_of, locked, publish_bytes
from sealrun.runtime.engine.container import PROBE_LABELS
from sealrun.runtime.images.base_image import base_image, named_image
from sealrun.runtime.sandbox import Sandbox
from sealrun.store.backends.local import LocalBackend
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.resources import throwaway_resources
from sealrun.supervisor.calls.scratch import RunFolder
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.mining.trials import freeze_alone, run_tests
from sealrun.supervisor.running.signals import result_of

# After this many commits in a row whose tests do not run at all, the toolchain does not fit the history.
_GIVE_UP_AT_FIRST, _GIVE_UP_LATER = 8, 25


def mine(
    machine: Machine, jobs: int, candidates: Iterator[Candidate], count: int, writer: TaskWriter
) -> list[tuple[Candidate, Proof]]:
    """Try candidates until `count` are sound. Which ones are tried does not depend on `jobs`."""
    with TemporaryDirectory(dir=machine.scratch.root, prefix="commits-") as store:
        miner = _Miner(replace(machine, catalog=Catalog(LocalBackend(Path(store)))), writer, count)
        with ThreadPoolExecutor(jobs) as pool:
            try:
                return miner.try_all(candidates, pool, 2 * jobs)
            finally:
                miner.stop(pool)


class _Miner:
    def __init__(self, machine: Machine, writer: TaskWriter, count: int) -> None:
        self._machine, self._writer, self._count = machine, writer, count
        base, container = (
            base_image(machine.engine, machine.settings, machine.say),
            writer.toolchain.container,
        )
        self._sandbox = Sandbox(machine.engine, machine.settings, base)
        try:
            image = (
                named_image(machine.engine, container.image, machine.say)
                if container and container.image
                else base
            )
        except NotReadyError as error:
            raise NotReadyError(
                f"{error}\nName another image with --image, or build one with --dockerfile."
            ) from None
        self._toolchain = (image.fingerprint or image.id, (container and container.dockerfile) or "")
        self._tried: list[tuple[Candidate, Proof]] = []
        self._sound = self._not_run = 0
        # By environment, why it could not be made.
        self._broken: dict[str, Proof] = {}
        self._labels = {"sealrun.mining": secrets.token_hex(8)}
        self._trials: list[Future[Proof]] = []
        self._stopped = threading.Event()

    def try_all(
        self, candidates: Iterator[Candidate], pool: ThreadPoolExecutor, ahead: int
    ) -> list[tuple[Candidate, Proof]]:
        pending = deque[tuple[Candidate, Future[Proof]]]()
        while not self._gives_up():
            has_room = len(pending) < ahead and self._sound + len(pending) < self._count
            if has_room and not (pending and pending[0][1].done()) and (candidate := next(candidates, None)):
                pending.append((candidate, self._start(candidate, pool)))
            elif pending:
                candidate, future = pending.popleft()
                self._note(candidate, result_of(future))
            else:
                break
        else:
            self._machine.say(
                f"warning: no test ran in the last {self._not_run} commits, so older ones are not tried."
            )
            self._tried += ((each, Proof(reason="the search had ended")) for each, _ in pending)
        return self._tried

    def stop(self, pool: ThreadPoolExecutor) -> None:
        self._stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)
        self._machine.engine.remove_labelled(self._labels)
        # A trial that had just begun may start its container only now.
        while wait([each for each in self._trials if not each.done()], timeout=0.2).not_done:
            self._machine.engine.remove_labelled(self._labels)

    def _gives_up(self) -> bool:
        return self._not_run >= (_GIVE_UP_LATER if self._sound else _GIVE_UP_AT_FIRST)

    def _note(self, candidate: Candidate, proof: Proof) -> None:
        self._tried.append((candidate, proof))
        self._sound += proof.reason is None
        self._not_run = self._not_run + 1 if proof.output else 0
        commit, turning = candidate.change.commit, len(proof.turn_green) - proof.turns_exit_code
        subject = shorten(commit.subject, 50, placeholder="...")
        outcome = (
            f"left out: {proof.reason}"
            if proof.reason
            else "kept" + f", turns {counted(turning, 'test')} green" * proof.has_names
        )
        self._machine.say(f"[{self._sound}/{self._count}] {commit.id[:8]} {subject}: {outcome}")

    def _start(self, candidate: Candidate, pool: ThreadPoolExecutor) -> Future[Proof]:
        """The freeze is made here, on the main thread, where Ctrl-C can end a long `prepare`."""
        toolchain, change = self._writer.toolchain, candidate.change
        setup = json.dumps(toolchain.identity(change.parent))
        parts = (this_build().source, change.commit.id, toolchain.check, setup, *self._toolchain)
        entry = (
            self._machine.settings.cache / "commits" / f"{key_of(*(part.encode() for part in parts))}.json"
        )
        known = self._broken.get(setup)
        with suppress(FileNotFoundError, EvidenceError):
            known = decode(Proof, entry.read_bytes(), str(entry))
        if known is None:
            try:
                study = freeze_alone(self._machine, self._writer, candidate)
                self._trials.append(pool.submit(self._prove, candidate, study, entry))
                return self._trials[-1]
            except SetupError as error:
                known = self._broken[setup] = Proof(
                    reason="its environment cannot be made", output=str(error)
                )
            except InputError as error:
                known = Proof(reason=f"it cannot be written as a task: {error}")
        done = Future[Proof]()
        done.set_result(known)
        return done

    def _prove(self, candidate: Candidate, study: FrozenStudy, entry: Path) -> Proof:
        folder = RunFolder(self._machine.scratch, "freeze", digest_of(secrets.token_bytes(16)))
        folder.labels |= PROBE_LABELS | self._labels
        with throwaway_resources(self._machine, study, sandbox=self._sandbox, folder=folder) as resources:
            proof = prove(candidate.change, partial(self._run, resources, candidate))
        with locked(entry):
            publish_bytes(encode(proof), entry)
        return proof

    def _run(
        self, resources: CallResources, candidate: Candidate, is_fixed: bool, seconds: float | None
    ) -> Trial:
        trial = None if self._stopped.is_set() else run_tests(resources, candidate, is_fixed, seconds)
        # A check whose container was removed says nothing of the commit.
        if trial is None or self._stopped.is_set():
            raise NotReadyError("The search was stopped.")
        return trial
