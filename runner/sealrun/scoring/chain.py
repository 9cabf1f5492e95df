"""Follows a chain's journal, and says what happens next. Running, resuming and verifying all use this."""

from collections.abc import Iterable, Mapping
from itertools import dropwhile
from typing import Self

from sealrun.errors import EvidenceError
from sealrun.evidence.journals.entries import Call, CheckReceipt, Event, Intent, Receipt, Retry
from sealrun.evidence.run_evidence import Evidence
from sealrun.scoring.costs.allowances import is_within
from sealrun.scoring.episode import CheckRun, Episode, Inheritance, Step
from sealrun.store.objects.interface import MemoryObjects
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain


class ChainState:
    """Where one chain stands after some journal entries. `next_step` is the call or check that is due."""

    def __init__(self, study: FrozenStudy, chain: Chain, events: Iterable[Event] = ()) -> None:
        self.study, self.chain = study, chain
        # Prompts and starting workspaces are derived here, so that following a journal writes nothing.
        self.derived = MemoryObjects(study.objects)
        self.episodes = [Episode(study, assignment, self.derived) for assignment in study.assignments(chain)]
        # The intent of `next_step`, if that call has been claimed and has no receipt yet.
        self.open: Intent | None = None
        self._position = 0
        self.next_step: Step | None = self.episodes[0].begin(Inheritance())
        for event in events:
            self.apply(event)

    @classmethod
    def of(cls, evidence: Evidence, chain: Chain) -> Self:
        """At the end of the chain's journal."""
        return cls(evidence.study, chain, evidence.journal(chain).events)

    def apply(self, event: Event) -> None:
        """Take one journal entry. Anything but what was due is refused."""
        step = self.next_step
        if isinstance(event, Intent) and isinstance(step, Call) and self.open is None:
            self._expect("intent", vars(step), vars(event.call))
            if not is_within(event.allowance, self.study.manifest.limits_of(self.episode.task, step.number)):
                raise EvidenceError(f"{self.episode.id}: the intent allows more than the frozen limits do.")
            self.open = event
        elif isinstance(event, Receipt) and isinstance(step, Call) and self.open is not None:
            due = {"call": step.id, "workspace": step.workspace}
            self._expect("receipt", due, {"call": event.call, "workspace": event.workspace_before})
            intent, self.open = self.open, None
            self._go_on(self.episode.after_call(self.episode.read_call(intent, event)))
        elif isinstance(event, Retry):
            self._rewind(event)
        elif isinstance(event, CheckReceipt) and isinstance(step, CheckRun):
            due = {"call": step.call, "check": step.check.id, "workspace": step.workspace}
            self._expect("check receipt", due, dict(event))
            self._go_on(self.episode.after_check(event))
        else:
            raise EvidenceError(
                f"{self.episode.id}: the journal has an entry ({event.kind}) that was not due."
            )

    @property
    def episode(self) -> Episode:
        """The one in progress, or the last."""
        return self.episodes[self._position]

    def _go_on(self, step: Step | None) -> None:
        ended, later = self.episode, self.episodes[self._position + 1 :] if step is None else []
        if self._has_history and ended.assignment.is_setup and ended.outcome.status == "error":
            # Their scores would be those of a memory with a gap that is not of its own making.
            detail = f"its history was not told whole, since {ended.task.id} ended in an error"
            for episode in later:
                episode.outcome = ended.outcome._replace(detail=detail)
        if due := next((each for each in later if each.outcome.status == "pending"), None):
            self._position = self.episodes.index(due)
            step = due.begin(ended.inherited if ended.assignment.is_branch else ended.leaves)
        self.next_step = step

    @property
    def _has_history(self) -> bool:
        return self.episodes[-1].assignment.is_branch

    def _retried_with(self, episode: str) -> list[Episode]:
        """That episode, and those that go on from it."""
        rest = list(dropwhile(lambda found: found.id != episode, self.episodes))
        if rest and rest[0].assignment.is_branch:
            return [rest[0], *(each for each in rest[1:] if each.outcome.status in ("error", "pending"))]
        return rest

    def obstacle_to_retry(self, episode: str) -> str | None:
        rest = self._retried_with(episode)
        if not rest or rest[0].outcome.status != "error":
            return "it is not an errored episode of this chain"
        if not rest[0].calls:
            return "it never began, since a session of its history ended in an error"
        if scored := [later.id for later in rest if later.outcome.status not in ("error", "pending")]:
            return f"{scored[0]} came later in its chain, and has been scored"
        return f"call {self.open.call.id} is open; resume the run first" if self.open else None

    def _rewind(self, retry: Retry) -> None:
        if obstacle := self.obstacle_to_retry(retry.episode):
            raise EvidenceError(f"{retry.episode}: the journal retries it, but {obstacle}.")
        again = self._retried_with(retry.episode)
        self._position = self.episodes.index(again[0])
        for episode in again:
            episode.rewind(f"retried: {retry.reason}")
        self.next_step = self.episode.begin(self.episode.inherited)

    def _expect(self, what: str, due: Mapping[str, object], found: Mapping[str, object]) -> None:
        wrong = [
            f"{key} {found[key]} instead of {value}" for key, value in due.items() if found[key] != value
        ]
        if wrong:
            raise EvidenceError(
                f"{self.episode.id}: the {what} does not follow from the frozen study. "
                f"It has {'; '.join(wrong)}."
            )
