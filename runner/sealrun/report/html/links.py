"""Leads from a figure to the episodes behind it. A link is a URL fragment that the page's script reads."""

from collections import defaultdict
from urllib.parse import urlencode

from sealrun.analysis.observations import observe
from sealrun.analysis.pairing import slots
from sealrun.analysis.records import Comparison
from sealrun.base.wording import counted
from sealrun.report.content.presented import Presented
from sealrun.report.content.tables.model import Behind, Episodes, Matching, Pairs, Values
from sealrun.study.manifest.root import Manifest


class Links:
    """Makes the links, and gathers the sets of episodes and the columns of values that they name."""

    def __init__(self, manifest: Manifest, document: Presented) -> None:
        self.episodes = document.everything()
        self.positions = {episode.id: position for position, episode in enumerate(self.episodes)}
        self.columns: dict[str, list[str | float | None]] = {}
        self.sets: dict[tuple[str, tuple[int, ...]], int] = {}
        self._observed = {
            each.measure.name: each for each in observe(manifest, document.episodes, document.reviews)
        }
        self._slots = slots(manifest, document.episodes)
        self._names: dict[Values, str] = {}
        self._parts: dict[tuple[str, str], tuple[dict[str, list[str]], Values]] = {}

    def href(self, behind: Behind | None) -> str | None:
        """None if there are no episodes to lead to."""
        match behind:
            case str():
                return f"#transcript?{urlencode({'episode': behind}, safe='/')}"
            case Matching(kind, arm, status, show):
                return _grid(arm=arm, kind=kind, status=status, show=self._column(show))
            case Episodes(title, ids, show):
                if places := tuple(sorted({self.positions[id] for id in ids if id in self.positions})):
                    number = self.sets.setdefault((title, places), len(self.sets))
                    return _grid(set=str(number), show=self._column(show))
            case Pairs(each, part, clusters) if each.measure in self._observed:
                names = [f"cluster {name}" for name in clusters] or [f"the {part}"]
                what = names[0] if len(names) == 1 else counted(len(names), "cluster")
                parts, show = self._paired(each)
                title = f"{what} of {each.arm} against {each.baseline} in {each.label}"
                return self.href(Episodes(title, [id for name in names for id in parts[name]], show))
        return None

    def column_of(self, comparison: Comparison) -> str | None:
        """The name of the grid's column that has the values which were compared."""
        return self._column(self._paired(comparison)[1])

    def _column(self, show: Values | None) -> str | None:
        """Lets the grid show these values. Returns their name, changed if other values have taken it."""
        if show and show not in self._names:
            name, found = show.name, list(map(show.of, self.episodes))
            while self.columns.setdefault(name, found) != found:
                name = f"{name} (other)"
            self._names[show] = name
        return self._names[show] if show else None

    def _paired(self, each: Comparison) -> tuple[dict[str, list[str]], Values]:
        """The episodes of each part and each cluster of a comparison, and their values."""
        if known := self._parts.get((each.measure, each.arm)):
            return known
        observed = self._observed[each.measure]
        parts: dict[str, list[str]] = defaultdict(list)
        for slot in (slot for slot in self._slots if slot.task in observed.measure.tasks):
            pair = {"arm": slot.episodes.get(each.arm, ""), "baseline": slot.episodes.get(each.baseline, "")}
            own, other = map(observed.values.get, pair.values())
            for side, id in pair.items():
                if own is not None and other is not None:
                    won = (own > other) == (each.better == "higher")
                    result = "the ties" if own == other else "the wins" if won else "the losses"
                    names = ["the pairs", f"the {side}'s side", result, f"cluster {slot.cluster}"]
                else:
                    names = (
                        []
                        if id in observed.values
                        else ["the missing values", f"the {side}'s missing values"]
                    )
                for name in names:
                    parts[name].append(id)
        label = "passed" if each.measure == "passed" else each.label
        show = Values(label, lambda episode: observed.values.get(episode.id))
        return self._parts.setdefault((each.measure, each.arm), (parts, show))


def _grid(**filters: str | None) -> str:
    return f"#episodes?{urlencode({name: value for name, value in filters.items() if value is not None})}"
