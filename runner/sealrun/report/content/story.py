"""One episode's transcript in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.judging.records import Judgment
from sealrun.report.content.events import block, show_event
from sealrun.report.content.presented import Presented
from sealrun.report.content.text import SCRIPTED, plain
from sealrun.report.content.transcripts import Transcript, Turn
from sealrun.report.terminal.diff import show_diff
from sealrun.report.terminal.results import status_of
from sealrun.scoring.document import CallResult, EpisodeResult


class Story(Transcript):
    run: str
    scripted: bool
    result: EpisodeResult
    judgments: tuple[Judgment, ...]


def story(document: Presented, told: Transcript) -> Story:
    result = next(episode for episode in document.everything() if episode.id == told.episode)
    return Story(
        **dict(told),
        run=document.run,
        scripted=document.arms[result.arm].scripted,
        result=result,
        judgments=tuple(j for review in document.reviews for j in review.judgments if j.episode == result.id),
    )


def show_story(found: Story) -> Iterator[RenderableType]:
    result = found.result
    yield plain(f"{result.id}: ", "bold") + status_of(result)
    if found.withheld:
        yield plain("Its inputs are private, so this bundle holds none of its words.")
    for turn, call in zip(found.turns, result.calls, strict=False):
        yield from _turn(turn, call)
    yield from _part("reply that was due, and not sent", result.unsent_reply)
    for check, held in result.checks.items():
        yield plain(f"check {check}: {'passed' if held else 'failed'}", "green" if held else "red")
    for judgment in found.judgments:
        maker = "model-labelled" if judgment.made_by == "model" else "a person"
        yield plain(f"{judgment.rubric}, by {judgment.reviewer} ({maker})", "bold")
        for key, verdict in judgment.verdicts.items():
            yield plain(f"  {key}: {verdict.value or 'UNKNOWN'}", "cyan")
            yield from block(verdict.reason or verdict.explanation)
    if found.scripted:
        yield plain(SCRIPTED, "bold yellow")


def _turn(turn: Turn, call: CallResult) -> Iterator[RenderableType]:
    yield plain(f"call {turn.call}" + (f" (replaced: {call.superseded})" if call.superseded else ""), "bold")
    yield from _part("prompt" if call.number == 1 else "reply", turn.prompt)
    for event in turn.events:
        yield from show_event(event)
    yield from _part("response", turn.response)
    yield from _part(f"what went wrong ({call.cause})", call.detail)
    yield from _part("stderr", turn.stderr)
    if turn.diff and turn.diff.paths:
        yield plain("  workspace", "cyan")
        for part in show_diff(turn.diff):
            yield from block(part.plain, style=str(part.style))
    for check in turn.checks:
        code = "unknown" if check.exit_code is None else check.exit_code
        yield plain(f"  check {check.check} (exit code {code})", "cyan")
        for stream in (check.stdout, check.stderr):
            yield from block(stream, "    | ")


def _part(heading: str, words: str | None) -> Iterator[RenderableType]:
    if words:
        yield plain(f"  {heading}", "cyan")
        yield from block(words)
