"""What `verify` found, in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.base.wording import counted
from sealrun.report.content.checklist import checklist
from sealrun.report.content.text import SCRIPTED
from sealrun.report.terminal.drawing import plain, table
from sealrun.verify.abilities import Abilities
from sealrun.verify.findings import Verdict

_STYLES = {"yes": "green", "no": "red"}


def show_verdict(verdict: Verdict) -> Iterator[RenderableType]:
    """What `verify` prints: its findings, and then what they show in plain words."""
    yield from _findings(verdict)
    if verdict.abilities:
        yield from map(plain, ability_lines(verdict.abilities))
    rows = [[plain(answer, _STYLES.get(answer, "yellow")), text] for answer, text in checklist(verdict)]
    yield table(["shown?", ""], rows, labels=2, title="In plain words")


def _findings(verdict: Verdict) -> Iterator[RenderableType]:
    yield from (plain(f"warning: {text}", "yellow") for text in verdict.warnings)
    yield from (plain(f"not checkable: {text}", "yellow") for text in verdict.not_checkable)
    yield from (plain(f"problem: {text}", "red") for text in verdict.problems)
    if not verdict.ok:
        yield plain(f"The evidence does not hold: {counted(len(verdict.problems), 'problem')}.", "bold red")
        return
    if verdict.not_checkable:
        yield plain(f"Verified in part: {verdict.bundle}", "bold yellow")
    else:
        yield plain(f"Verified {verdict.bundle}", "bold green")
    yield plain(
        f"{counted(verdict.objects, 'object')} hashed again, and {counted(verdict.episodes, 'episode')} "
        "scored again from raw bytes. This shows that the bundle is whole and consistent, "
        "not that its operator was honest."
    )
    if verdict.traced_calls:
        yield plain(
            f"{verdict.bound_calls:,} of {counted(verdict.traced_calls, 'call')} agree with "
            "one native turn and with the gateway's record."
        )
    if verdict.judgments:
        yield plain(
            f"{counted(verdict.judgments, 'judgment')} parsed again, with packets and quotes checked."
        )
    if verdict.scripted:
        yield plain(SCRIPTED, "bold yellow")


_QUESTIONS = {"verify": "Can be verified", "replay": "Can be replayed", "rerun": "Can be run again"}


def ability_lines(abilities: Abilities) -> Iterator[str]:
    """A line each on whether a bundle can be verified, replayed and run again."""
    for name, ability in abilities:
        yield f"{_QUESTIONS[name]}: {ability.possible} ({'; '.join(ability.reasons)})."
