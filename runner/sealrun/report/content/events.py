"""What happened in a call or an episode, as the CLI's own trace tells it."""

from collections.abc import Iterator
from textwrap import indent

from rich.console import RenderableType

from sealrun.actors.trace import Event, Turn
from sealrun.base.records import Record
from sealrun.errors import InputError
from sealrun.evidence.capture import Usage
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.text import number, plain
from sealrun.scoring.calls.finished_call import FinishedCall
from sealrun.scoring.chain import ChainState


class CallEvents(Record):
    call: str
    # Null if the actor keeps no trace, or the call left no turn in it.
    turn: Turn | None


class Events(Record):
    run: str
    calls: tuple[CallEvents, ...]


def find_events(evidence: Evidence, wanted: str) -> Events:
    """`wanted` is the id of an episode or of one call."""
    calls = (CallEvents(call=found.call.id, turn=found.native.turn) for found in _calls(evidence, wanted))
    return Events(run=evidence.run.id, calls=tuple(calls))


def _calls(evidence: Evidence, wanted: str) -> list[FinishedCall]:
    study = evidence.study
    for chain in study.chains:
        if not f"{wanted}/".startswith(f"{chain.id}/"):
            continue
        if study.is_private(chain):
            raise InputError(f"{chain.id} was given private inputs, so only the original has its traces.")
        for episode in ChainState.of(evidence, chain).episodes:
            calls = [found for found in episode.calls if wanted in (episode.id, found.call.id)]
            if calls or episode.id == wanted:
                return calls
    run, first = evidence.run.id, study.chains[0]
    raise InputError(
        f"Run {run} has no episode or finished call {wanted!r}. "
        f"`sealrun show {run} --json` lists their ids, such as {first.episode_id(first.tasks[0])}."
    )


def show_events(events: Events) -> Iterator[RenderableType]:
    if not events.calls:
        yield plain("This episode has no finished call.")
    for call in events.calls:
        turn = call.turn
        if turn is None:
            yield plain(f"{call.call}: no native turn was recorded.")
            continue
        settings = f"model {turn.model or 'unknown'}, effort {turn.effort or 'not set'}"
        yield plain(f"{call.call}: {settings}, native seconds {number(turn.seconds)}", "bold")
        for event in turn.events:
            yield from show_event(event)


def show_event(event: Event) -> Iterator[RenderableType]:
    yield plain(f"  {_heading(event)}", "cyan")
    yield from block(event.text)
    yield from block(event.output, "    | ")


def block(words: str | None, margin: str = "    ", style: str = "") -> Iterator[RenderableType]:
    """Indented, so that an agent's words cannot pass for ours."""
    if words:
        yield plain(indent(plain(words).plain.removesuffix("\n"), margin, lambda _: True), style)


def _heading(event: Event) -> str:
    if event.kind == "command":
        return f"command (exit code {'unknown' if event.exit_code is None else event.exit_code})"
    if event.kind == "file_change":
        return f"file change ({event.change or 'unknown'})"
    if event.kind == "usage":
        usage = event.usage or Usage()
        return f"usage: {number(usage.input)} input and {number(usage.output)} output tokens"
    return event.kind
