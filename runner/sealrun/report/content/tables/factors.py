"""Each factor's effect on the primary measure, and what it costs in tokens."""

from collections.abc import Iterator

from sealrun.analysis.records import Finding
from sealrun.report.content.figures import amount, as_judged, corrected_p, interval, p_value
from sealrun.report.content.presented import Presented
from sealrun.report.content.tables.model import Cell, Row, Table, Tone

TITLE = "Factors"
_TOKENS = ("input_tokens", "output_tokens")
_TONES: dict[str, Tone] = {"helps": "good", "hurts": "bad"}


def effects(document: Presented) -> Iterator[Table]:
    costs = {(each.factor, each.measure): each.difference for each in document.effects}
    primary = [as_judged(each) for each in document.effects if each.primary]
    rows: list[Row] = [
        [
            each.factor,
            _finding(each.finding),
            amount(each.difference, each.is_share, signed=True),
            (interval(each) or "none").removesuffix(" points"),
            "" if (p := corrected_p(each)) is None else p_value(p),
            *(
                amount(costs[each.factor, name], False, signed=True) if (each.factor, name) in costs else ""
                for name in _TOKENS
            ),
        ]
        for each in primary
    ]
    note = (
        "An effect is the mean of the arms with the factor minus the mean of those without, so it "
        "understates a factor that needs another. Intervals and p are corrected for the number of factors. "
        "Tokens are per episode."
    )
    headers = ["factor", "finding", "effect", "interval", "p", "input tokens", "output tokens"]
    if primary:
        yield Table(
            f"Each factor's effect on {primary[0].label}", headers, rows, 2, notes=[Cell(note, tone="quiet")]
        )


def _finding(found: Finding | None) -> Cell:
    if found is None or found.kind == found.on_these_tasks == "unknown":
        return Cell("unknown", tone="quiet")
    kind = found.on_these_tasks if found.kind == "unknown" else found.kind
    is_narrow = found.kind == "unknown" or found.scope == "these_tasks"
    shown = found.on_these_tasks if is_narrow else found.in_general
    small = {"helps": "a small gain", "hurts": "a small loss"}.get(shown) if kind == "no_difference" else None
    return Cell((small or kind.replace("_", " ")) + " on these tasks" * is_narrow, tone=_TONES.get(kind, ""))
