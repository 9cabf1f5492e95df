"""Comparisons, the decision and the limitations in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from sealrun.analysis.records import Comparison, Decision
from sealrun.report.content.answer import amount, clusters_in_words, interval, p_value
from sealrun.report.content.presented import Presented
from sealrun.report.content.text import counted
from sealrun.report.terminal.drawing import plain, table

MOST_SECONDARY = 12
# The terminal has lines of its own for these.
_SAID_ELSEWHERE = ("scripted", "amended")


def show_comparisons(document: Presented) -> Iterator[RenderableType]:
    known = [each for each in document.comparisons if each.difference is not None]
    primary = [each for each in known if each.primary]
    secondary = [each for each in known if not each.primary and (each.wins or each.losses)]
    rows = [*primary, *secondary[:MOST_SECONDARY]]
    if rows and document.design:
        clusters = clusters_in_words(document.design.clusters, document.design.cluster_by)
        up_to = "up to " * any(each.clusters < document.design.clusters for each in document.comparisons)
        yield _table(rows, len(document.arms) > 2, f"Against {document.baseline}, over {up_to}{clusters}")
        yield plain(_legend(rows, len(document.arms) > 2, len(document.comparisons) - len(rows)), "dim")
    for each in (each for each in primary if each.arm_missing or each.baseline_missing):
        yield plain(_missing(each), "yellow")
    if document.decision:
        yield from show_decision(document.decision)


def show_decision(decision: Decision) -> Iterator[RenderableType]:
    verdict, style = ("met", "bold green") if decision.met else ("not met", "bold red")
    yield plain(f"Decision rule {verdict}. {decision.rule}", style)
    yield from (plain(f"  {reason}") for reason in decision.reasons)


def show_limitations(document: Presented) -> Iterator[RenderableType]:
    texts = [each.text for each in document.limitations if each.kind not in _SAID_ELSEWHERE]
    if texts:
        yield plain("Limitations", "bold")
        yield from (plain(f"- {text}") for text in texts)


def _table(rows: Sequence[Comparison], several: bool, title: str) -> RenderableType:
    columns = {
        "measure": [each.label + " *" * each.primary for each in rows],
        "arm": [each.arm if several else "" for each in rows],
        "difference": [amount(each.difference, each.is_share, signed=True) for each in rows],
        "95% interval": [(interval(each) or "").removesuffix(" points") for each in rows],
        "p": ["" if each.p is None else p_value(each.p_holm or each.p) for each in rows],
        "W/T/L": [f"{each.wins}/{each.ties}/{each.losses}" for each in rows],
        "missing": [str(each.arm_missing + each.baseline_missing or "") for each in rows],
    }
    used = {name: cells for name, cells in columns.items() if any(cells)}
    return table(list(used), zip(*used.values(), strict=True), labels=1 + several, title=title)


def _legend(rows: Sequence[Comparison], several: bool, left_out: int) -> str:
    notes = {
        "* Primary.": any(each.primary for each in rows),
        "Only its p is corrected across arms.": several and any(each.p_holm for each in rows),
        "W/T/L: pairs won, tied and lost.": True,
        "An interval with no p is descriptive.": any(each.p is None and interval(each) for each in rows),
        f"--json has {counted(left_out, 'more comparison')}.": left_out > 0,
    }
    reasons = dict.fromkeys(each.reason for each in rows if each.reason)
    why = [f"No interval: {'; '.join(reasons)}."] if reasons else []
    return " ".join([*(note for note, holds in notes.items() if holds), *why])


def _missing(each: Comparison) -> str:
    sides = f"{each.arm_missing:,} in {each.arm}, {each.baseline_missing:,} in {each.baseline}"
    counts = f"Missing in {each.label}: {sides}."
    if each.worst_case is None:
        return f"{counts} The measure has no bounds, so they allow any difference."
    worst, best = (amount(case, each.is_share, signed=True) for case in (each.worst_case, each.best_case))
    return f"{counts} They allow {worst} at worst and {best} at best."
