"""Each comparison as a row of figures and a strip of the effect plot, linked to the pairs behind it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sealrun.analysis.observations import Observed, observe
from sealrun.analysis.pairing import Slot, slots
from sealrun.analysis.records import ClusterDifference, Comparison
from sealrun.report.content.answer import amount, corrected_p, interval, p_value
from sealrun.report.content.presented import Presented
from sealrun.report.content.text import counted
from sealrun.report.html.axes import Axis, Tick
from sealrun.report.html.links import Cell, Content, Links, Table, grid
from sealrun.study.manifest.root import Manifest

# Clusters this close, in percent of the axis, are stacked. Past the tallest stack they become bars.
_BIN, _TALLEST = 2.5, 7


class Mark(NamedTuple):
    """One cluster, or in a crowded plot all those of a bin."""

    at: float
    # Its place in its stack, from 0. For a bar, its height as a share of the tallest.
    level: float
    clusters: int
    title: str
    href: str | None


class Effect(NamedTuple):
    comparison: Comparison
    baseline_mean: Cell
    arm_mean: Cell
    difference: Cell
    interval: Cell
    p: Cell
    record: list[str | Cell]
    # Places on the axis.
    at: float | None
    span: tuple[float, float] | None
    marks: list[Mark]
    is_crowded: bool
    clusters: list[tuple[str, Cell]]
    missing: list[Content]


class Family(NamedTuple):
    """All arms in one measure, on one axis."""

    first: Comparison
    show: str
    zero: float
    ticks: list[Tick]
    effects: list[Effect]


def families(manifest: Manifest, document: Presented, links: Links) -> list[Family]:
    by_measure: dict[str, list[Comparison]] = defaultdict(list)
    for comparison in document.comparisons:
        by_measure[comparison.measure].append(comparison)
    observed = {each.measure.name: each for each in observe(manifest, document, document.reviews)}
    places = slots(manifest, document)
    return [
        _family(found, observed[name], places, links)
        for name, found in by_measure.items()
        if any(each.pairs for each in found)
    ]


def missing_values(found: Sequence[Family]) -> Table:
    rows = [effect.missing for family in found for effect in family.effects if effect.missing]
    headers = ["measure", "arm", "missing in it", "in the baseline", "worst case", "best case"]
    return Table("Missing values, and the differences that they allow", headers, rows, 2)


def _family(found: list[Comparison], observed: Observed, places: Sequence[Slot], links: Links) -> Family:
    scale = 100 if found[0].is_share else 1
    values = [value for each in found for value in (each.low, each.high) if value is not None]
    values += [cluster.difference for each in found for cluster in each.by_cluster]
    # Symmetric, so that neither direction looks the likelier.
    reach = scale * (max(map(abs, values)) or 1)
    axis = Axis([-reach, reach])
    name = "passed" if found[0].measure == "passed" else found[0].label
    show = links.column(name, observed.values, "as compared")
    effects = [_Pairs(each, observed, places, links, show).effect(axis) for each in found]
    return Family(found[0], show, axis.place(0), axis.ticks(signed=True), effects)


class _Pairs:
    def __init__(
        self, comparison: Comparison, observed: Observed, places: Sequence[Slot], links: Links, show: str
    ) -> None:
        self._comparison, self._links, self._show = comparison, links, show
        self._by_cluster: dict[str, list[str]] = defaultdict(list)
        self._by_result: dict[str, list[str]] = {"wins": [], "ties": [], "losses": []}
        self._missing: tuple[list[str], list[str]] = ([], [])
        for place in (place for place in places if place.task in observed.measure.tasks):
            pair = [place.episodes.get(arm, "") for arm in (comparison.arm, comparison.baseline)]
            own, other = values = [observed.values.get(name) for name in pair]
            for missing, name, value in zip(self._missing, pair, values, strict=True):
                missing += [name] * (value is None)
            if own is not None and other is not None:
                won = (own > other) == (comparison.better == "higher")
                self._by_result["ties" if own == other else "wins" if won else "losses"] += pair
                self._by_cluster[place.cluster] += pair

    def _to(self, what: str, episodes: Sequence[str]) -> str | None:
        each = self._comparison
        return self._links.to(
            f"{what} of {each.arm} against {each.baseline} in {each.label}", episodes, self._show
        )

    def _amount(self, value: float | None, signed: bool = True) -> str:
        return _typeset(amount(value, self._comparison.is_share, signed))

    def effect(self, axis: Axis) -> Effect:
        each, scale = self._comparison, 100 if self._comparison.is_share else 1
        paired = [name for names in self._by_cluster.values() for name in names]
        href = self._to("the pairs", paired)
        record: list[str | Cell] = []
        for word, names in self._by_result.items():
            record += [" / ", Cell(f"{getattr(each, word):,}", self._to(f"the {word}", names))]
        bins: dict[int, list[ClusterDifference]] = defaultdict(list)
        for cluster in each.by_cluster:
            bins[round(axis.place(scale * cluster.difference) / _BIN)].append(cluster)
        tallest = max(map(len, bins.values()), default=0)
        clusters = {
            c.cluster: Cell(self._amount(c.difference), self._to_clusters([c])) for c in each.by_cluster
        }
        if tallest > _TALLEST:
            marks = [self._bar(number * _BIN, stack, tallest) for number, stack in sorted(bins.items())]
        else:
            marks = [
                Mark(axis.place(scale * c.difference), level, 1, f"{c.cluster}: {cell.text}", cell.href)
                for _, stack in sorted(bins.items())
                for level, c in enumerate(stack)
                for cell in [clusters[c.cluster]]
            ]
        bounds, p = interval(each), corrected_p(each)
        return Effect(
            comparison=each,
            baseline_mean=Cell(
                self._amount(each.baseline_mean, False), self._to("the baseline's side", paired[1::2])
            ),
            arm_mean=Cell(self._amount(each.arm_mean, False), self._to("the arm's side", paired[::2])),
            difference=Cell(self._amount(each.difference), href),
            interval=Cell(_typeset(bounds), href) if bounds else Cell("none", tone="quiet"),
            p=Cell("none", tone="quiet") if p is None else Cell(p_value(p), href),
            record=record[1:],
            at=None if each.difference is None else axis.place(scale * each.difference),
            span=None
            if each.low is None or each.high is None
            else (axis.place(scale * each.low), axis.place(scale * each.high)),
            marks=marks,
            is_crowded=tallest > _TALLEST,
            clusters=list(clusters.items()),
            missing=self._gaps() if each.arm_missing or each.baseline_missing else [],
        )

    def _to_clusters(self, clusters: Sequence[ClusterDifference]) -> str | None:
        what = f"cluster {clusters[0].cluster}" if len(clusters) == 1 else counted(len(clusters), "cluster")
        return self._to(what, [name for each in clusters for name in self._by_cluster[each.cluster]])

    def _bar(self, at: float, stack: list[ClusterDifference], tallest: int) -> Mark:
        differences = sorted(each.difference for each in stack)
        ends = " to ".join(dict.fromkeys(map(self._amount, (differences[0], differences[-1]))))
        title = f"{counted(len(stack), 'cluster')}: {ends}"
        return Mark(at, round(len(stack) / tallest, 3), len(stack), title, self._to_clusters(stack))

    def _gaps(self) -> list[Content]:
        each = self._comparison
        href = self._to("the missing values", [*self._missing[0], *self._missing[1]]) or grid()
        counts = [Cell(f"{len(names):,}", self._to("missing values", names)) for names in self._missing]
        cases = [
            Cell("unbounded", tone="quiet") if case is None else Cell(self._amount(case), href)
            for case in (each.worst_case, each.best_case)
        ]
        return [each.label, each.arm, *counts, *cases]


def _typeset(figures: str) -> str:
    return figures.replace("-", "\u2212")
