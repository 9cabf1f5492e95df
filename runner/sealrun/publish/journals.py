"""Rebuilds a run's journals around the published objects."""

from collections.abc import Callable
from functools import partial
from typing import NoReturn

from sealrun.base.records import WITHHELD, Digest
from sealrun.errors import InputError
from sealrun.evidence.capture import Process
from sealrun.evidence.journals.entries import Call, CheckReceipt, Diagnostic, Event, Intent, Receipt, Started
from sealrun.evidence.journals.journal import Journal
from sealrun.publish import junit
from sealrun.publish.objects import Copier
from sealrun.publish.surroundings import private_service, public_fetches, public_service
from sealrun.scoring.chain import ChainState
from sealrun.scoring.episode import CheckRun
from sealrun.wire.redaction.text import mark


def refuse(what: str) -> NoReturn:
    """Raise the InputError which says that a redaction would change a result."""
    raise InputError(
        f"Nothing was published, because a redaction would change a result: {what}. "
        "Narrow the pattern that matches, or share the original bundle in private."
    )


def rebuild(
    copier: Copier, journal: Journal, role: str, change: Callable[[Event], Event]
) -> dict[Digest, Digest]:
    """Copy a journal with `change` applied to each event.

    Returns the published entry for each original one. This map is never stored.
    """
    entries, head = {journal.root: journal.root}, journal.root
    for number, line in enumerate(journal.lines, 1):
        event = change(_without_host(copier, line.event))
        head = entries[line.digest] = copier.entry(head, event, f"entry {number} of {role}")
    return entries


def _without_host(copier: Copier, event: Event) -> Event:
    changes: dict[str, object] = {}
    if hasattr(event, "host"):
        copier.texts.kinds.add("identity")
        changes["host"] = mark("identity")
    for name in ("reason", "oversize"):
        if text := getattr(event, name, None):
            changes[name] = copier.texts.text(text)
    if isinstance(event, Receipt | CheckReceipt):
        changes["process"] = Process.model_validate(copier.redactor.plain(event.process.model_dump()))
    if isinstance(event, Diagnostic):
        # A verdict names original objects by digest.
        changes["verdict"] = WITHHELD
    return event.model_copy(update=changes)


def start_event(event: Event, keeps_images: bool) -> Event:
    """The published form of an event in a start's journal.

    An image may have been built from private inputs.
    """
    return (
        event.model_copy(update={"images": {}}) if isinstance(event, Started) and not keeps_images else event
    )


def public_event(copier: Copier, state: ChainState, event: Event) -> Event:
    """The published form of an event in a chain with no private inputs.

    Follows the published chain as it is made, so each call is given what the last one left.
    """
    step = state.next_step
    if isinstance(event, Intent):
        if not isinstance(step, Call) or (step.id, step.prompt) != (event.call.id, event.call.prompt):
            refuse(f"{state.episode.id} would no longer lead to call {event.call.id}")
        event = event.model_copy(update={"call": step})
    elif isinstance(event, Receipt) and isinstance(step, Call):
        home = state.episode.study.starting_home(state.derived, state.chain.arm, state.episode.task)
        event = _receipt(copier, event, step, home)
    elif isinstance(event, CheckReceipt):
        if not isinstance(step, CheckRun) or (step.call, step.check.id) != (event.call, event.check):
            refuse(f"{state.episode.id} would no longer lead to check {event.check}")
        change = copier.scores_only if step.workspace == WITHHELD else copier.texts.data
        role = f"check {event.check} of {event.call}"
        streams = {n: copier.copy(d, f"{n} of {role}", change) for n, d in _streams(event).items()}
        if event.report:
            report = partial(junit.redacted_report, copier.texts)
            if step.workspace == WITHHELD:
                report = partial(junit.outcomes_only, copier.texts, step.check.must_pass or ())
            streams["report"] = copier.copy(event.report, f"report of {role}", report)
        left = {
            "fetches": public_fetches(copier, event.fetches, role, step.workspace == WITHHELD),
            "rewards": {
                n: copier.copy(d, f"{n} of {role}", copier.texts.data) for n, d in event.rewards.items()
            },
            "left_workspace": event.left_workspace
            and copier.snapshot(event.left_workspace, f"workspace after {role}"),
            "left_home": event.left_home and WITHHELD,
        }
        event = event.model_copy(update={"workspace": step.workspace, **streams, **left})
    state.apply(event)
    return event


def _streams(receipt: Receipt | CheckReceipt) -> dict[str, Digest]:
    return {name: digest for name in ("stdout", "stderr") if (digest := getattr(receipt, name))}


def _receipt(copier: Copier, receipt: Receipt, call: Call, frozen_home: Digest) -> Receipt:
    role, lines = f"call {receipt.call}", copier.redactor.lines
    exchanges = enumerate(receipt.exchanges, 1)
    changes = {
        "exchanges": tuple(
            copier.exchange(exchange, f"{number} of {role}") for number, exchange in exchanges
        ),
        "traces": {
            published: copier.copy(receipt.traces[path], f"trace of {role}", lines)
            for path, published in copier.texts.names(receipt.traces).items()
        },
        "workspace_before": call.workspace,
        "workspace": receipt.workspace and copier.snapshot(receipt.workspace, f"workspace of {role}"),
        # A HOME that is still as the freeze made it shows nothing that the freeze does not.
        "home": receipt.home if receipt.home in (None, frozen_home, call.home) else WITHHELD,
        "fetches": public_fetches(copier, receipt.fetches, role),
        "services": {
            name: public_service(copier, each, f"service {name} of {role}")
            for name, each in receipt.services.items()
        },
        "running": tuple(map(copier.texts.text, receipt.running)),
        "outside": receipt.outside
        and copier.copy(receipt.outside, f"changed paths of {role}", copier.texts.data),
    }
    for name, digest in _streams(receipt).items():
        changes[name] = copier.copy(
            digest, f"{name} of {role}", lines if name == "stdout" else copier.redactor.printed
        )
    return receipt.model_copy(update=changes)


def private_event(copier: Copier, event: Event) -> Event:
    """The published form of an event in a chain with private inputs, which any object could repeat."""
    if isinstance(event, Intent):
        given: dict[str, object] = dict.fromkeys(("prompt", "workspace", "home"), WITHHELD)
        given["states"] = dict.fromkeys(event.call.states, WITHHELD)
        return event.model_copy(update={"call": event.call.model_copy(update=given)})
    if not isinstance(event, Receipt | CheckReceipt):
        return event
    copier.texts.kinds.add("private-input")
    names = (
        "stdout",
        "stderr",
        "workspace",
        "workspace_before",
        "home",
        "report",
        "outside",
        "left_workspace",
        "left_home",
    )
    changes: dict[str, object] = {name: WITHHELD for name in names if getattr(event, name, None)}
    changes["fetches"] = public_fetches(copier, event.fetches, "", is_private=True)
    if isinstance(event, Receipt):
        services = {name: private_service(copier, each) for name, each in event.services.items()}
        changes |= {"traces": {}, "exchanges": (), "running": (), "services": services}
    else:
        changes["rewards"] = dict.fromkeys(event.rewards, WITHHELD)
    return event.model_copy(update=changes)
