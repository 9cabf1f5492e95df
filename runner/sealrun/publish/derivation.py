"""Derives a published bundle from its original, in memory. The same recipe always gives the same bundle."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, cast

from sealrun.actors.registry import adapter_named
from sealrun.base.cores import on_cores
from sealrun.base.records import WITHHELD, Digest, Record, encode
from sealrun.errors import InputError
from sealrun.evidence.bundle import Bundle
from sealrun.evidence.journals.review_entries import Opened
from sealrun.evidence.publication import Kind, Publication, Removal, Unsearched
from sealrun.evidence.run_evidence import Evidence
from sealrun.publish.inputs import PublicInputs
from sealrun.publish.journals import private_event, public_event, rebuild, refuse, start_event
from sealrun.publish.objects import Copier, Note
from sealrun.publish.reviews import ReviewCopy
from sealrun.scoring.chain import ChainState
from sealrun.scoring.document import CallResult, EpisodeResult
from sealrun.scoring.lineage import lineage
from sealrun.scoring.results import as_sealed, summarise
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.objects.packed import PackedObjects
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain
from sealrun.verify.differences import differences
from sealrun.verify.findings import Findings
from sealrun.verify.traffic import TrafficCheck
from sealrun.verify.withholding import private_objects
from sealrun.wire.redaction.text import TextRedactor, mark
from sealrun.wire.redaction.versions import redactor, text_redactor

# Fewer chains are done before other processes could be started.
_FEWEST_TO_SHARE = 8
# The fields of a result that name an object or quote one. All others must stay as they are.
_DIGESTS = (
    "prompt",
    "stdout",
    "stderr",
    "workspace_before",
    "workspace",
    "home_before",
    "home",
    "outside",
    "state",
)
_QUOTING = re.compile(
    rf"(?:.*\.)?(?:{'|'.join(_DIGESTS)}|response|detail|conversation|warnings(?:\[\d+\])?|charged\.\w+)"
)


class Recipe(Record):
    """What a publication was asked to remove. It stays in the author's store."""

    salt: str
    patterns: tuple[str, ...]
    host_paths: tuple[str, ...]


@dataclass
class _Copies:
    """What publishing some journals gave."""

    episodes: list[EpisodeResult] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # The published entry for each original one.
    entries: dict[Digest, Digest] = field(default_factory=dict)
    credentials: dict[str, Kind] = field(default_factory=dict)
    # The texts that stayed because the inputs show them anyway.
    spared: set[str] = field(default_factory=set)

    def add(self, later: "_Copies") -> None:
        self.episodes += later.episodes
        self.notes += later.notes
        self.entries |= later.entries
        self.credentials |= later.credentials
        self.spared |= later.spared


class Derivation:
    """Makes the published form of a bundle. Raises InputError if a redaction would change a result."""

    def __init__(self, original: Evidence, parent: Digest, recipe: Recipe, version: Literal[1, 2]) -> None:
        self._version = version
        self._original, self._parent, self._recipe = original, parent, recipe
        self._patterns = [_compiled(pattern) for pattern in recipe.patterns]
        self.objects = MemoryObjects(original.objects)
        self._private = private_objects(original.study)
        self._study = FrozenStudy(original.study.digest, self.objects, original.run.trial, self._private)
        self._inputs = PublicInputs(self._study, self._patterns, version)
        self._copies = _Copies()

    def evidence(self) -> Evidence:
        original, study, copies = self._original, self._study, self._copies
        is_shared = len(study.chains) >= _FEWEST_TO_SHARE and original.backend.survives_fork
        with on_cores(self._elsewhere, study.chains if is_shared else ()) as wait:
            parts = wait() or [(self._chains(study.chains), [])]
        for part, objects in parts:
            copies.add(part)
            for data in objects:
                self.objects.put(data)
        known: dict[str, Kind] = dict.fromkeys(self._recipe.host_paths, "host-path")
        copier = self._copier(known | copies.credentials, None, copies.notes)
        is_private = any(map(study.is_private, study.chains))
        change = partial(start_event, keeps_images=not is_private)
        for number, journal in enumerate(original.starts(), 1):
            copies.entries |= rebuild(copier, journal, f"start {number}", change)
        draft = self._seal(WITHHELD, (), copier)
        results = self.objects.put(encode(as_sealed(summarise(draft, copies.episodes, lineage(draft)))))
        journals = enumerate([] if is_private else original.reviews(), 1)
        reviews = tuple(ReviewCopy(copier, original, draft, j, n).head() for n, j in journals)
        return self._seal(results, reviews, copier)

    def _elsewhere(self, chains: Sequence[Chain]) -> tuple[_Copies, list[bytes]]:
        """In a forked process, which has to send back the objects that it made."""
        before = set(self.objects.digests())
        copies = self._chains(chains)
        made = self._original.objects.missing(each for each in self.objects.digests() if each not in before)
        return copies, list(map(self.objects.read, made))

    def _chains(self, chains: Sequence[Chain]) -> _Copies:
        copies = _Copies()
        for chain in chains:
            copies.add(self._chain(chain))
        return copies

    def _copier(self, known: dict[str, Kind], cli: str | None, notes: list[Note]) -> Copier:
        """`cli` is None where no actor's output is copied."""
        adapter = adapter_named(cli)
        if adapter.streams is None:
            raise InputError(
                f"The adapter for {cli!r} does not say what is private in its output, so none is published. "
                "Ask its author to set `streams`."
            )
        known = {text: kind for text, kind in known.items() if text not in self._inputs.words}
        texts = text_redactor(self._version, self._inputs.rules, self._inputs.spared, self._patterns, known)
        events = redactor(texts, adapter.streams == "events", adapter.traffic)
        return Copier(self.objects, events, self._inputs.objects, notes)

    def _chain(self, chain: Chain) -> _Copies:
        journal, study = self._original.journal(chain), self._study
        before = [
            episode.result() for episode in ChainState(self._original.study, chain, journal.events).episodes
        ]
        known: dict[str, Kind] = dict.fromkeys(self._recipe.host_paths, "host-path")
        notes: list[Note] = []
        if study.is_private(chain):
            copier = self._copier(known, None, notes)
            entries = rebuild(copier, journal, chain.id, partial(private_event, copier))
            return _Copies([_bare(episode) for episode in before], notes, entries, {}, copier.texts.used)
        passes: list[TextRedactor] = []
        # If the first pass learns secrets, a second finds them where they have no label too.
        for _ in range(2):
            notes.clear()
            copier = self._copier(known, study.actors[chain.arm].cli, notes)
            if passes:
                copier.texts.follow(passes[0])
            passes.append(copier.texts)
            state = ChainState(study, chain)
            entries = rebuild(copier, journal, chain.id, partial(public_event, copier, state))
            copier.texts.forget()
            if copier.texts.learned.items() <= known.items():
                break
            known |= copier.texts.learned
        # Starting workspaces and the copies that checks saw were made while following the chain.
        for data in state.derived.held():
            self.objects.put(data)
        after = [episode.result() for episode in state.episodes]
        self._require_same(state, before, after)
        credentials: dict[str, Kind] = {text: kind for text, kind in known.items() if kind == "credential"}
        return _Copies(after, notes, entries, credentials, {text for each in passes for text in each.used})

    def _require_same(
        self, state: ChainState, before: list[EpisodeResult], after: list[EpisodeResult]
    ) -> None:
        # Flags and the names of tests are read from text that may be masked. The verdicts are compared.
        unknown: dict[str, Any] = {"flags": True, "check_runs": {"__all__": {"tests"}}}
        # What a kept HOME offered cannot be derived without it.
        if self._study.manifest.keeps_home(state.chain.arm):
            unknown["treatment"] = True
        for old, new in zip(before, after, strict=True):
            was_all, now_all = (each.model_dump(mode="json", exclude=unknown) for each in (old, new))
            changed = [
                f"{path} of {old.id} is {was}, and would be {now}"
                for path, was, now in differences(was_all, now_all)
                if path.startswith(("checks.", "measures.")) or not _QUOTING.fullmatch(path)
            ]
            if changed:
                refuse("; ".join(changed[:5]))
        findings = Findings()
        TrafficCheck(self._study, findings).check(state)
        if findings.problems:
            refuse(findings.problems[0])

    def _seal(self, results: Digest, reviews: tuple[Digest, ...], last: Copier) -> Evidence:
        original, put = self._original, self.objects.put
        opened = (e for journal in original.reviews() for e in journal.events if isinstance(e, Opened))
        notes = dict.fromkeys(self._copies.notes)
        publication = Publication(
            removals=tuple(note for note in notes if isinstance(note, Removal)),
            unsearched=tuple(note for note in notes if isinstance(note, Unsearched)),
            redaction=self._version,
            exposed=tuple(self._inputs.exposed) if self._version > 1 else (),
            spared=tuple(sorted(self._copies.spared | last.texts.used)),
            recipe=put(encode(self._recipe)),
            judged={event.of: self._heads(original.at(event.of)) for event in opened},
            reviews_withheld=len(original.review_heads) - len(reviews),
        )
        bundle = Bundle(
            run=original.run_digest,
            parent=self._parent,
            chains=self._heads(original),
            starts=tuple(self._copies.entries[journal.head] for journal in original.starts()),
            results=results,
            reviews=reviews,
            withheld=tuple(sorted({WITHHELD, self._parent, publication.recipe, *self._private})),
            published=put(encode(publication)),
        )
        # Nothing that follows a sealed bundle writes to its objects or looks at their packs.
        objects = cast(PackedObjects, self.objects)
        return Evidence(original.backend, objects, original.run_data, put(encode(bundle)))

    def _heads(self, evidence: Evidence) -> dict[str, Digest]:
        chains = evidence.bundle.chains if evidence.bundle else {}
        return {chain: self._copies.entries[head] for chain, head in chains.items()}


def _bare(episode: EpisodeResult) -> EpisodeResult:
    """Its numbers, with no words and no digest."""

    def hidden(record: Record) -> dict[str, object]:
        words = {n: mark("private-input") for n in ("response", "detail") if getattr(record, n, None)}
        return {**words, **{name: WITHHELD for name in _DIGESTS if getattr(record, name, None)}}

    def bare(call: CallResult) -> CallResult:
        services = {name: each.model_copy(update=hidden(each)) for name, each in call.services.items()}
        return call.model_copy(update=hidden(call) | {"warnings": (), "services": services})

    calls = tuple(map(bare, episode.calls))
    runs = tuple(run.model_copy(update=hidden(run)) for run in episode.check_runs)
    return episode.model_copy(update=hidden(episode) | {"calls": calls, "check_runs": runs})


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"The pattern {pattern!r} is not a regular expression: {error}.") from None
