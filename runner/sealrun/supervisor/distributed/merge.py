"""Joins the runs that shards left in stores of their own into one run, and seals it if it is whole."""

from collections.abc import Sequence

from sealrun.errors import EvidenceError, InputError
from sealrun.evidence import keys
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.journals.entries import Event
from sealrun.evidence.journals.journal import Journal
from sealrun.evidence.journals.start import Start
from sealrun.evidence.run_evidence import Evidence
from sealrun.evidence.shards import agree_on_split, shards_holding, split_of
from sealrun.scoring.results import results
from sealrun.store.backends.interface import Backend
from sealrun.store.objects.interface import MIB
from sealrun.study.frozen.schedule import Chain
from sealrun.supervisor.running.seal import seal
from sealrun.supervisor.running.supervisor import Ended

_CHUNK = 16 * MIB


def merge(sources: Sequence[Catalog], target: Catalog) -> Ended:
    """Copy the shards' work into `target`. It can be run again, and with more stores.

    Raises InputError or EvidenceError, before anything is written, if the shards disagree.
    """
    parts = sorted(map(_latest_split_run, sources), key=lambda part: part.run.created)
    first, shards = parts[0], _agreed(parts)
    run = first.run.id
    held = [target.find(run)] if any(each.id == run for each in target.runs()) else []
    if held and split_of(target.backend, run) != shards:
        raise InputError(f"{target.backend.location} has a different run {run}. Merge into another --store.")
    histories = {chain.id: _longest(chain, [*held, *parts], shards) for chain in first.study.chains}
    if held and held[0].bundle:
        if any(histories[chain.id] != held[0].journal(chain).events for chain in first.study.chains):
            raise InputError(f"Run {run} is sealed in {target.backend.location}. Merge into another --store.")
        return Ended(results(held[0]), None)
    target.mark()
    for part in parts:
        _copy_keys(part, target.backend, run)
    agree_on_split(target.backend, run, shards)
    target.backend.create(keys.run_record(run), first.run_data)
    merged = target.open_run(run)
    _join_starts(merged, parts)
    for chain in merged.study.chains:
        _extend(merged, merged.journal(chain), merged.prefix(chain), histories[chain.id])
    document = results(merged)
    pending = {episode.chain for episode in document.everything() if episode.status == "pending"}
    if pending:
        missing = ", ".join(map(str, shards_holding(merged.study.blocks, shards, pending)))
        return Ended(document, f"these shards are missing or unfinished: {missing}")
    bundle = seal(target, merged, document)
    return Ended(document.model_copy(update={"state": "sealed", "bundle": bundle}), None)


def _latest_split_run(catalog: Catalog) -> Evidence:
    run = next((run for run in reversed(catalog.runs()) if split_of(catalog.backend, run.id)), None)
    if run is None:
        raise InputError(
            f"{catalog.backend.location} holds no run of a shard. Name the stores of `sealrun run --shard`."
        )
    return catalog.open_run(run.id)


def _agreed(parts: Sequence[Evidence]) -> int:
    plans = {(part.run.freeze, split_of(part.backend, part.run.id) or 0): part for part in parts}
    if len(plans) > 1:
        listed = "; ".join(
            f"{p.backend.location} has 1 of {n} of {freeze}" for (freeze, n), p in plans.items()
        )
        raise InputError(
            f"These are not shards of one run: {listed}. Give each shard a copy of the store that "
            "`sealrun freeze` wrote, and the same N."
        )
    origins = [(r.bundle, r.chains) if (r := part.run.reuse) else None for part in parts]
    if any(origin != origins[0] for origin in origins):
        raise InputError("These shards did not reuse the same chains. Give each the same --reuse, or none.")
    return next(iter(plans))[1]


def _longest(chain: Chain, parts: Sequence[Evidence], shards: int) -> list[Event]:
    """The longest of the stores' journals of a chain. Every other must be the start of it.

    Choosing between two that differ would let an operator pick the better result.
    """
    copies = sorted(((part.journal(chain).events, part) for part in parts), key=lambda each: -len(each[0]))
    longest, source = copies[0]
    for events, part in copies[1:]:
        if events != longest[: len(events)]:
            (shard,) = shards_holding(part.study.blocks, shards, {chain.id})
            raise EvidenceError(
                f"The shards overlap: {source.backend.location} and {part.backend.location} each ran "
                f"{chain.id}, of shard {shard}. Nothing was merged. Merge the one that ran first, and "
                "declare the other where you report the study."
            )
    return longest


def _copy_keys(part: Evidence, target: Backend, run: str) -> None:
    """Packs are copied as they are, since every object in them is checked when it is read."""
    source = part.backend
    same = (f"{keys.STUDIES}{part.run.study}/", keys.attestations(part.run.freeze))
    for old, new in [
        *((prefix, prefix) for prefix in same),
        (keys.run_shelf(part.run.id), keys.run_shelf(run)),
    ]:
        present = set(target.keys(new))
        for key in source.keys(old):
            if (copy := new + key.removeprefix(old)) not in present:
                with target.stage() as staged:
                    for start in range(0, source.size(key), _CHUNK):
                        staged.append(source.read(key, start, _CHUNK))
                    target.create_from(copy, staged)


def _join_starts(merged: Evidence, parts: Sequence[Evidence]) -> None:
    found = [journal.events for part in parts for journal in part.starts() if journal.lines]
    for events in sorted(found, key=lambda events: events[0].at):
        if not any(journal.events[:1] == events[:1] for journal in merged.starts()):
            Start(merged, events[0])
        for number, journal in enumerate(merged.starts(), 1):
            if journal.events[:1] == events[:1]:
                _extend(merged, journal, keys.start_journal(merged.run.id, number), events)


def _extend(merged: Evidence, journal: Journal, prefix: str, events: Sequence[Event]) -> None:
    """Each shard claimed a run record of its own, so the same events are linked anew to the one record."""
    for event in events[len(journal.lines) :]:
        journal.append(merged.backend, prefix, event)
