"""A run's results in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from sealrun.judging.review_state import Reviewed
from sealrun.report.content.presented import Presented
from sealrun.report.content.text import SCRIPTED, counted
from sealrun.report.terminal.behaviour import show_measures, show_payback
from sealrun.report.terminal.comparisons import show_comparisons, show_limitations
from sealrun.report.terminal.conduct import show_conduct
from sealrun.report.terminal.drawing import MOST_ROWS, plain, table
from sealrun.report.terminal.estimate import show_estimate
from sealrun.report.terminal.phases import PHASE_HEADERS, phase_cells, show_phases
from sealrun.report.terminal.plan import show_amendment
from sealrun.report.terminal.resources import show_resources
from sealrun.report.terminal.reviews import show_review
from sealrun.report.terminal.treatment import show_treatment
from sealrun.scoring.document import EpisodeResult, Results, Tally

_STYLES = {"passed": "green", "failed": "red", "error": "yellow", "pending": "dim"}


def show_results(document: Presented) -> Iterator[RenderableType]:
    yield plain(f"{document.study}: run {document.run}, {document.state}", "bold")
    if document.question:
        yield plain(document.question)
    if document.answer:
        yield plain(document.answer, "bold")
    tallies = _tallies(document)
    yield _arms(tallies)
    yield from show_comparisons(document)
    yield from _grid(document)
    yield from show_measures(tallies)
    yield from show_payback(document)
    yield from show_treatment(document)
    yield from show_resources(tallies, document.currency)
    yield from show_phases(document)
    yield from _troubles(document)
    for review in document.reviews:
        yield from _review(review)
    yield from _lineage(document)
    if document.amends:
        yield from show_amendment(document.amends, MOST_ROWS)
    if document.replication:
        yield plain(
            f"This replicates run {document.replication.run}, bundle {document.replication.bundle}.", "bold"
        )
        yield from (plain(f"  deviation: {text}") for text in document.replication.deviations)
    if document.estimate:
        yield from show_estimate(document.estimate, document.currency)
    if document.earlier_trials:
        yield plain(f"Earlier trials of this study: {', '.join(document.earlier_trials)}")
    if document.earlier_runs:
        yield plain(f"Earlier runs of the same inputs: {', '.join(document.earlier_runs)}")
    yield from show_limitations(document)
    if document.scripted:
        yield plain(SCRIPTED, "bold yellow")
    yield plain(f"Freeze {document.freeze}")
    if document.bundle:
        yield plain(f"Bundle {document.bundle}")


def show_last_review(document: Presented) -> Iterator[RenderableType]:
    yield from _review(document.reviews[-1])
    if document.answer and document.design and document.design.primary.startswith("review:"):
        yield plain(document.answer, "bold")
    if document.scripted:
        yield plain(SCRIPTED, "bold yellow")
    yield plain(f"Bundle {document.bundle}")


def _review(review: Reviewed) -> Iterator[RenderableType]:
    yield from show_review(review)
    traffic = [[name, *phase_cells(each.traffic)] for name, each in review.reviewers.items() if each.traffic]
    if traffic:
        yield table(["reviewer", *PHASE_HEADERS, "cost"], traffic, title="What the reviewers used")
    if review.conduct:
        yield from show_conduct(review.conduct)


def status_of(episode: EpisodeResult) -> Text:
    failed = [check for check, held in episode.checks.items() if not held]
    why = episode.cause or (", ".join(failed) if episode.status == "failed" else "")
    if episode.status == "answered" and episode.answer != "complete":
        why = episode.answer or ""
    return plain(episode.status + (f" ({why})" if why else ""), _STYLES.get(episode.status, ""))


def _tallies(document: Results) -> dict[str, Tally]:
    setup = {f"{name} setup": arm.setup for name, arm in document.arms.items() if arm.setup}
    return {**document.arms, **setup}


def _arms(tallies: dict[str, Tally]) -> RenderableType:
    rare = [
        name
        for name in ("answered", "empty_answers", "cut_off_answers", "error", "pending")
        if any(getattr(t, name) for t in tallies.values())
    ]
    counts = ["planned", "passed", "failed", *rare]
    rows = [[name, *(getattr(tally, count) for count in counts)] for name, tally in tallies.items()]
    return table(["arm", *(count.replace("_", " ") for count in counts)], rows)


def _grid(document: Results) -> Iterator[RenderableType]:
    rows: dict[tuple[str, str, int], dict[str, Text]] = {}
    for episode in document.episodes:
        key = (episode.profile, episode.task, episode.repetition)
        rows.setdefault(key, {})[episode.arm] = status_of(episode)
    if {status_of(episode).plain for episode in document.episodes} in ({"passed"}, {"answered"}):
        return
    if len(rows) > MOST_ROWS:
        yield plain(f"--json lists all {len(document.episodes):,} episodes.")
        return
    # A chain's tasks keep their order.
    chained = any(episode.chain != episode.id for episode in document.episodes)
    names = ("profile", "task", "repetition")
    shown = [i for i, name in enumerate(names) if name == "task" or len({key[i] for key in rows}) > 1]
    body = [
        [*(key[i] for i in shown), *(rows[key][arm] for arm in document.arms)]
        for key in sorted(rows, key=lambda key: (key[0], key[2], "" if chained else key[1]))
    ]
    headers = [*(names[i] for i in shown), *document.arms]
    yield table(headers, body, labels=len(headers))


def _lineage(document: Results) -> Iterator[RenderableType]:
    if len(document.lineage) > 1:
        rows = [[f"{m.at:%F %T}", m.version, m.kind, m.detail] for m in document.lineage[-MOST_ROWS:]]
        yield table(["when (UTC)", "sealrun", "what", ""], rows, labels=4, title="Lineage")
    if document.abandoned is not None:
        yield plain(f"This run is incomplete. It was abandoned: {document.abandoned}", "bold yellow")


def _troubles(document: Results) -> Iterator[RenderableType]:
    episodes = document.everything()
    lines = [f"{episode.id}: {episode.detail}" for episode in episodes if episode.detail]
    lines += [
        f"{c.id}: {c.detail}; {c.superseded}" for e in episodes for c in e.calls if c.superseded and c.detail
    ]
    lines += [f"{c.id}: warning: {text}" for e in episodes for c in e.calls for text in c.warnings]
    yield from map(plain, lines[:MOST_ROWS])
    if len(lines) > MOST_ROWS:
        yield plain(f"--json has {counted(len(lines) - MOST_ROWS, 'more such note')}.")
