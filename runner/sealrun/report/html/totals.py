"""The tables that total episodes by arm: outcomes, treatment, measures and resources."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from sealrun.report.content.text import number, total
from sealrun.report.html.links import Cell, Content, Links, Table, grid
from sealrun.report.terminal.treatment import reached
from sealrun.scoring.document import Phase, Resources, Results, Tally

_STATUSES = ("passed", "failed", "answered", "error", "pending")


class _Group(NamedTuple):
    title: str
    arm: str
    kind: str
    tally: Tally

    def link(self, **filters: str) -> str:
        return grid(arm=self.arm, kind=self.kind, **filters)


def _groups(document: Results) -> list[_Group]:
    scored = [_Group(name, name, "scored", arm) for name, arm in document.arms.items()]
    setup = [
        _Group(f"{name} setup", name, "setup", arm.setup) for name, arm in document.arms.items() if arm.setup
    ]
    return scored + setup


def outcomes(document: Results, links: Links, kind: str) -> Table:
    groups = [group for group in _groups(document) if group.kind == kind]
    tallies = [group.tally for group in groups]
    used = {status for status in _STATUSES if any(getattr(tally, status) for tally in tallies)} | {"error"}
    if used & {"passed", "failed"}:
        used |= {"passed", "failed"}
    statuses = [status for status in _STATUSES if status in used]
    episodes = document.setup if kind == "setup" else document.episodes
    flaws = [flaw for flaw in ("empty", "cut off") if any(e.answer == flaw for e in episodes)]
    rows: list[list[Content]] = []
    for group in groups:
        is_baseline = group.arm == document.baseline and len(document.arms) > 1
        row: list[Content] = [[group.arm, *([Cell(" baseline", tone="quiet")] if is_baseline else [])]]
        row.append(Cell(number(group.tally.planned), group.link()))
        for status in statuses:
            count = getattr(group.tally, status)
            tone = "doubt" if count and status in ("error", "pending") else ""
            row.append(Cell(number(count), group.link(status=status) if count else None, tone))
        for flaw in flaws:
            own = (e.id for e in episodes if (e.arm, e.answer) == (group.arm, flaw))
            row.append(links.count(f"{flaw} answers of {group.title}", own))
        rows.append(row)
    headers = ["arm", "planned", *statuses, *(f"{flaw} answers" for flaw in flaws)]
    return Table("Setup episodes" if kind == "setup" else "Outcomes", headers, rows)


def treatment(document: Results, links: Links) -> Table:
    found: dict[str, dict[tuple[str, bool], dict[str, list[str]]]] = {
        arm: defaultdict(lambda: defaultdict(list)) for arm in document.arms
    }
    for episode in document.episodes:
        for path, from_arm, word in reached(episode.treatment):
            found[episode.arm][path, from_arm][word].append(episode.id)
    rows: list[list[Content]] = []
    for arm, files in found.items():
        for (path, from_arm), ways in files.items():
            episodes = sum(map(len, ways.values()))
            said: list[str | Cell] = []
            for word, names in ways.items():
                tone = "doubt" if from_arm and word not in ("sent whole", "used") else ""
                href = links.to(f"{path} was {word} in arm {arm}", names)
                said += ["; ", Cell(f"{word} in {len(names):,} of {episodes:,}", href, tone)]
            rows.append([arm, Cell(path, tone="code"), "the arm" if from_arm else "elsewhere", said[1:]])
    return Table("Instruction files and skills", ["arm", "file", "comes from", "episodes"], rows, 4)


def measures(document: Results, links: Links) -> Table:
    groups = _groups(document)
    rows: list[list[Content]] = []
    for name in dict.fromkeys(name for group in groups for name in group.tally.measures):
        label = name.replace("_", " ")
        values = {e.id: e.measures.get(name) for e in links.episodes}
        show = links.column(label, values)
        cells = [
            Cell(total(g.tally.measures[name], g.tally.measures_missing.get(name, 0)), g.link(show=show))
            if name in g.tally.measures
            else ""
            for g in groups
        ]
        rows.append([label, *cells])
    return Table("Measures, summed over episodes", ["measure", *(group.title for group in groups)], rows)


# A figure, and how many of its parts are missing.
_Figure = tuple[float | None, int]


def _traffic(currency: str) -> dict[str, Callable[[Resources | Phase], _Figure]]:
    return {
        "requests": lambda r: (r.requests, 0),
        "input tokens": lambda r: (r.usage.input if r.usage else None, r.usage_missing),
        "cached input tokens": lambda r: (r.usage.cached_input if r.usage else None, 0),
        "output tokens": lambda r: (r.usage.output if r.usage else None, r.usage_missing),
        "request bytes": lambda r: (r.request_bytes, 0),
        "response bytes": lambda r: (r.response_bytes, 0),
        f"cost in {currency}": lambda r: (r.cost, r.cost_missing),
    }


def resources(document: Results, links: Links) -> Table:
    groups = _groups(document)
    tallies = [group.tally for group in groups]
    figures: dict[str, Callable[[Resources], _Figure]] = {
        "process seconds": lambda r: (r.seconds, r.seconds_missing)
    }
    if any(t.native_seconds is not None or t.native_seconds_missing for t in tallies):
        figures["native seconds"] = lambda r: (r.native_seconds, r.native_seconds_missing)
    if any(t.requests or t.usage_missing for t in tallies):
        figures |= _traffic(document.currency)
    if any(t.usage_disagreements or t.native_usage_missing for t in tallies):
        figures |= {
            "input tokens by the CLI's count": lambda r: (
                r.native_usage.input if r.native_usage else None,
                r.native_usage_missing,
            ),
            "output tokens by the CLI's count": lambda r: (
                r.native_usage.output if r.native_usage else None,
                r.native_usage_missing,
            ),
            "calls whose counts disagree": lambda r: (r.usage_disagreements, 0),
        }
    calls = links.column("calls", {e.id: len(e.calls) for e in links.episodes})
    rows: list[list[Content]] = [
        ["calls", *(Cell(number(g.tally.calls), g.link(show=calls)) for g in groups)]
    ]
    for label, figure in figures.items():
        show = links.column(label, {e.id: figure(e)[0] for e in links.episodes})
        rows.append([label, *(_figure(figure(g.tally), g.link(show=show)) for g in groups)])
    return Table("Totals", ["resource", *(group.title for group in groups)], rows)


def phases(document: Results, links: Links) -> Table:
    figures = _traffic(document.currency)
    del figures["request bytes"], figures["response bytes"]
    figures_of_phase: dict[str, Callable[[Phase], _Figure]] = {
        **figures,
        "failed requests": lambda p: (p.failures, 0),
        "gateway seconds": lambda p: (p.seconds, p.seconds_missing),
    }
    names = dict.fromkeys(name for found in document.phases.values() for name in found)
    rows: list[list[Content]] = []
    if len(names) > 1:
        shows = {
            (name, label): links.column(
                f"{label} in phase {name}",
                {e.id: figure(e.phases[name])[0] for e in links.episodes if name in e.phases},
            )
            for name in names
            for label, figure in figures_of_phase.items()
        }
        for arm, found in document.phases.items():
            for name, phase in found.items():
                cells = (
                    _figure(figure(phase), grid(arm=arm, kind="all", show=shows[name, label]))
                    for label, figure in figures_of_phase.items()
                )
                rows.append([arm, name, *cells])
    return Table("By phase, setup included", ["arm", "phase", *figures_of_phase], rows, 2)


def _figure(figure: _Figure, href: str) -> Cell:
    value, missing = figure
    return Cell("unknown", tone="quiet") if value is None else Cell(total(value, missing), href)
