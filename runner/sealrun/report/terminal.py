"""A run's results in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from sealrun.report.tables import table
from sealrun.report.text import SCRIPTED, counted, number, plain
from sealrun.scoring.document import ArmResult, EpisodeResult, Results

MOST_ROWS = 40
_STYLES = {"passed": "green", "failed": "red", "error": "yellow", "pending": "dim"}


def show_results(document: Results) -> Iterator[RenderableType]:
    yield plain(f"{document.study}: run {document.run}, {document.state}", "bold")
    if document.question:
        yield plain(document.question)
    yield _arms(document)
    yield from _grid(document)
    yield from _troubles(document)
    if document.earlier_runs:
        yield plain(f"Earlier runs of the same inputs: {', '.join(document.earlier_runs)}")
    if document.scripted:
        yield plain(SCRIPTED, "bold yellow")
    yield plain(f"Freeze {document.freeze}")
    if document.bundle:
        yield plain(f"Bundle {document.bundle}")


def status_of(episode: EpisodeResult) -> Text:
    failed = [check for check, held in episode.checks.items() if not held]
    why = episode.cause or (", ".join(failed) if episode.status == "failed" else "")
    return plain(episode.status + (f" ({why})" if why else ""), _STYLES.get(episode.status, ""))


def _arms(document: Results) -> RenderableType:
    arms = document.arms.values()
    rare = [name for name in ("answered", "error", "pending") if any(getattr(arm, name) for arm in arms)]
    counts = ["planned", "passed", "failed", *rare, "calls"]
    tokens = ["input", "output"] if any(arm.usage or arm.usage_missing for arm in arms) else []
    rows = [
        [name, *(getattr(arm, count) for count in counts), *(_tokens(arm, field) for field in tokens)]
        for name, arm in document.arms.items()
    ]
    return table(["arm", *counts, *(f"{field} tokens" for field in tokens)], rows)


def _tokens(arm: ArmResult, field: str) -> str:
    total = number(getattr(arm.usage, field) if arm.usage else None)
    return total + (f" ({arm.usage_missing} missing)" if arm.usage_missing else "")


def _grid(document: Results) -> Iterator[RenderableType]:
    rows: dict[tuple[str, str, int], dict[str, Text]] = {}
    for episode in document.episodes:
        key = (episode.profile, episode.task, episode.repetition)
        rows.setdefault(key, {})[episode.arm] = status_of(episode)
    if len(rows) > MOST_ROWS:
        yield plain(f"--json lists all {len(document.episodes):,} episodes.")
        return
    names = ("profile", "task", "repetition")
    shown = [i for i, name in enumerate(names) if name == "task" or len({key[i] for key in rows}) > 1]
    body = [[*(key[i] for i in shown), *(rows[key][arm] for arm in document.arms)] for key in sorted(rows)]
    headers = [*(names[i] for i in shown), *document.arms]
    yield table(headers, body, labels=len(headers))


def _troubles(document: Results) -> Iterator[RenderableType]:
    lines = [f"{episode.id}: {episode.detail}" for episode in document.episodes if episode.detail]
    lines += [f"{c.id}: warning: {text}" for e in document.episodes for c in e.calls for text in c.warnings]
    yield from map(plain, lines[:MOST_ROWS])
    if len(lines) > MOST_ROWS:
        yield plain(f"--json has {counted(len(lines) - MOST_ROWS, 'more such note')}.")
