"""A run's answer as Markdown, for a README or a CI job's summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sealrun.analysis.records import Comparison
from sealrun.base.bundled import this_build
from sealrun.report.content.answer import amount, interval, p_value
from sealrun.report.content.presented import Presented
from sealrun.report.content.text import SCRIPTED, counted, total
from sealrun.report.terminal.drawing import plain
from sealrun.report.terminal.treatment import uptake
from sealrun.scoring.document import ArmResult

# Five parts are bounded so, and the whole then fits the 65,536 characters of a GitHub comment.
PART_BYTES = 8_000
CELL_CHARACTERS, PROSE_CHARACTERS = 120, 1_000

# A backslash does not stop GitHub from linking addresses, mentions and issues, but a code span does.
_PIECE = re.compile(
    r"(?P<code>(?<!\S)`[\w./:-]+`(?=[,.;:]?(?:\s|$)))|(?P<word>[\w.+:/@#=?%-]+)|.", re.ASCII | re.DOTALL
)
_LINKED = re.compile(r"@|://|www\.|#\d|gh-\d|:[\w+-]+:", re.IGNORECASE)
_MARKUP = re.compile(r"[\\*_\[\]<>&~$#]")
_LIST_MARK = re.compile(r"^(?=[-+=])|^\d+(?=[.)](?:\s|$))")
# As entities these two cannot pair with a code span's backtick, or end a table's cell.
_ENTITIES = str.maketrans({"`": "&#96;", "|": "&#124;"})


def render_markdown(document: Presented) -> str:
    blocks = [
        f"## {prose(document.question or document.study)}",
        *([f"> **{SCRIPTED}**"] if document.scripted else []),
        *([prose(document.answer)] if document.answer else []),
        *_decision(document),
        *_comparisons(document),
        *_arms(document),
        *_treatment(document),
        *_limitations(document),
        *_evidence(document),
    ]
    return "\n\n".join(blocks) + "\n"


def prose(text: str) -> str:
    """Text that may open a line. One plain word in backticks stays code, and all else is literal."""
    return _LIST_MARK.sub(lambda mark: f"{mark[0]}\\", _inline(text, PROSE_CHARACTERS))


def _inline(text: str, most: int) -> str:
    line = plain(" ".join(text.split())).plain
    return _PIECE.sub(_piece, line if len(line) <= most else f"{line[: most - 1]}…")


def _piece(found: re.Match[str]) -> str:
    if found["code"]:
        return found[0]
    if found["word"] and _LINKED.search(found[0]):
        return f"`{found[0]}`"
    return _MARKUP.sub(r"\\\g<0>", found[0]).translate(_ENTITIES)


def _bounded(lines: Sequence[str], noun: str) -> str:
    size = 0
    for count, line in enumerate(lines):
        size += len(line.encode()) + 1
        if size > PART_BYTES:
            left = counted(len(lines) - count, f"more {noun}")
            return "\n".join([*lines[:count], "", f"The HTML report has {left}."])
    return "\n".join(lines)


def _list(items: Iterable[str], noun: str) -> str:
    return _bounded([f"- {prose(item)}" for item in items], noun)


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]], labels: int) -> str:
    """The first `labels` columns are text. A column that is empty in every row is left out."""
    body = list(rows)
    kept = [n for n in range(len(headers)) if any(row[n] for row in body)]
    lines = [[_inline(row[n], CELL_CHARACTERS) for n in kept] for row in (headers, *body)]
    lines.insert(1, ["---" if n < labels else "--:" for n in kept])
    return _bounded([f"| {' | '.join(line)} |" for line in lines], "row")


def _decision(document: Presented) -> Iterator[str]:
    if decision := document.decision:
        yield f"**The decision rule is {'met' if decision.met else 'not met'}:** {prose(decision.rule)}"
        if decision.reasons:
            yield _list(decision.reasons, "reason")


def _comparisons(document: Presented) -> Iterator[str]:
    found = [each for each in document.comparisons if each.primary or each.pairs]
    if not found or document.design is None:
        return
    yield f"### Against {_inline(document.baseline, CELL_CHARACTERS)}"
    headers = [
        "Measure", "Arm", "Mean", "Baseline", "Difference", "95% interval", "p", "Holm p", "Clusters",
        "Wins / ties / losses", "Missing", "Worst to best case",
    ]  # fmt: skip
    several = sum(each.primary for each in found) > 1
    yield _table(headers, (_compared(each, several) for each in found), labels=2)
    notes = [f"A difference is arm minus baseline. Each {document.design.cluster_by} counts once."]
    if any(each.p is not None and not each.primary for each in found):
        notes.append("The p-values of measures other than the primary one are not corrected.")
    if any(each.arm_missing or each.baseline_missing for each in found):
        notes.append("Missing values are the arm's, then the baseline's.")
    yield " ".join(notes)


def _compared(each: Comparison, several: bool) -> list[str]:
    share, missing = each.is_share, each.arm_missing or each.baseline_missing
    cases = [amount(case, share, True) for case in (each.worst_case, each.best_case) if case is not None]
    return [
        each.label + (" (primary)" if each.primary else ""),
        each.arm,
        amount(each.arm_mean, share),
        amount(each.baseline_mean, share),
        amount(each.difference, share, True),
        interval(each) or "none",
        "" if each.p is None else p_value(each.p),
        p_value(each.p_holm) if several and each.p_holm is not None else "",
        f"{each.clusters:,}",
        f"{each.wins:,} / {each.ties:,} / {each.losses:,}",
        f"{each.arm_missing:,} / {each.baseline_missing:,}" if missing else "",
        " to ".join(cases),
    ]


def _arms(document: Presented) -> Iterator[str]:
    yield "### Arms"
    arms = document.arms.values()
    statuses = [s for s in ("passed", "failed", "answered") if any(getattr(arm, s) for arm in arms)]
    statuses += ["error", *(["pending"] if any(arm.pending for arm in arms) else [])]
    headers = ["Arm", "Episodes", *map(str.capitalize, statuses), "Replies", "Input tokens", "Output tokens"]
    rows = (
        [
            name + (" (baseline)" if name == document.baseline and len(arms) > 1 else ""),
            *(f"{getattr(arm, count):,}" for count in ("planned", *statuses)),
            *_used(arm),
        ]
        for name, arm in document.arms.items()
    )
    yield _table([*headers, "Seconds", f"Cost in {document.currency}"], rows, labels=1)
    if document.setup:
        yield f"These totals leave out {counted(len(document.setup), 'setup episode')}."


def _used(arm: ArmResult) -> list[str]:
    usage, asked = arm.usage, arm.requests or arm.usage_missing
    replies = total(arm.measures.get("replies"), arm.measures_missing.get("replies", 0))
    return [
        replies if "replies" in arm.measures else "",
        total(usage.input if usage else None, arm.usage_missing) if asked else "",
        total(usage.output if usage else None, arm.usage_missing) if asked else "",
        total(arm.seconds, arm.seconds_missing),
        "" if not asked else "unknown" if arm.cost is None else total(arm.cost, arm.cost_missing),
    ]


def _treatment(document: Presented) -> Iterator[str]:
    if rows := uptake(document):
        yield "### What reached the model"
        yield _table(["Arm", "File", "Episodes"], rows, labels=3)


def _limitations(document: Presented) -> Iterator[str]:
    if texts := [each.text for each in document.limitations if each.kind != "scripted"]:
        yield "### Limitations"
        yield _list(texts, "limitation")


def _evidence(document: Presented) -> Iterator[str]:
    yield "### Evidence"
    study, run = (_inline(name, CELL_CHARACTERS) for name in (document.study, document.run))
    bundle = f"`{document.bundle}`" if document.bundle else "none, because the run is still open"
    yield "\n".join(
        [
            f"- Study {study}, run {run}, reported by sealrun {this_build().version}",
            f"- Freeze: `{document.freeze}`",
            f"- Bundle: {bundle}",
        ]
    )
    if document.bundle:
        yield "Check it in the store that holds it, or give an export's path in place of the digest:"
        yield f"```sh\nsealrun verify {document.bundle}\n```"
