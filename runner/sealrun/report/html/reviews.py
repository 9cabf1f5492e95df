"""The tables of a review or an audit: who judged, the verdicts, and all that weakens them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sealrun.judging.blind.verdicts import UNKNOWN
from sealrun.judging.conduct.rules import Conduct
from sealrun.judging.records import Judgment, RubricResult
from sealrun.judging.review_state import Reviewed
from sealrun.report.content.review_words import LATE, REHEARSAL, alpha, score, standing
from sealrun.report.content.text import counted, number
from sealrun.report.html.links import Cell, Content, Links, Table, grid, transcript


class Part(NamedTuple):
    title: str
    summary: list[str | Cell]
    tables: list[Table]
    notes: list[str]


def review_parts(review: Reviewed, links: Links) -> Iterator[Part]:
    name = f"{review.kind.capitalize()} {review.number}"
    if review.rubrics:
        notes = []
        if any(reviewer.scripted for reviewer in review.reviewers.values()):
            notes.append(REHEARSAL)
        if review.not_asked:
            notes.append(f"Sealed early: {counted(review.not_asked, 'packet')} never sent.")
        href = links.to(f"judged in {name.lower()}", (each.episode for each in review.judgments))
        summary: list[str | Cell] = [Cell(counted(len(review.judgments), "judgment"), href)]
        yield Part(
            name, [*summary, ". The exact scores stay as they are."], [_reviewers(review, links)], notes
        )
    for title, rubric in review.rubrics.items():
        judgments = [each for each in review.judgments if each.rubric == title]
        yield _Rubric(f"{name}, rubric {title}", rubric, judgments, links).part()
    if review.conduct:
        yield _conduct(f"{name}, rules", review.conduct, links)


def _reviewers(review: Reviewed, links: Links) -> Table:
    rows: list[list[Content]] = []
    for name, reviewer in review.reviewers.items():
        judged = links.count(f"judged by {name}", (j.episode for j in review.judgments if j.reviewer == name))
        usage = reviewer.traffic.usage if reviewer.traffic else None
        tokens = f"{number(usage.input)} / {number(usage.output)}" if usage else "unknown"
        cost = number(reviewer.traffic.cost if reviewer.traffic else None)
        rows.append(
            [name, standing(reviewer), ", ".join(reviewer.models), judged, Cell(tokens, judged.href), cost]
        )
    headers = ["reviewer", "verdicts are", "model that answered", "packets", "tokens in / out", "cost"]
    return Table("Reviewers", headers, rows, 3)


class _Rubric:
    def __init__(self, title: str, rubric: RubricResult, judgments: Sequence[Judgment], links: Links) -> None:
        self._title, self._rubric, self._judgments, self._links = title, rubric, judgments, links
        # The episodes that got each verdict, by criterion, arm and reviewer.
        self._given: dict[tuple[str, str, str, str | None], list[str]] = defaultdict(list)
        self._unknown: dict[tuple[str, str], list[str]] = defaultdict(list)
        said: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._known: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for each in sorted(judgments, key=lambda each: each.reviewer):
            for key, verdict in each.verdicts.items():
                self._given[key, each.arm, each.reviewer, verdict.value].append(each.episode)
                said[key][each.episode].append(f"{each.reviewer}: {verdict.value or UNKNOWN}")
                self._known[key][each.episode] += verdict.value is not None
                if verdict.value is None:
                    self._unknown[each.reviewer, verdict.reason or ""].append(each.episode)
        self._shows = {
            key: links.column(f"{title}: {key}", {name: ", ".join(words) for name, words in found.items()})
            for key, found in said.items()
        }

    def part(self) -> Part:
        rubric, links = self._rubric, self._links
        unknown = [name for names in self._unknown.values() for name in names]
        doubts = {
            "left out": list(rubric.left_out),
            "leak" if len(rubric.leaks) == 1 else "leaks": [leak.episode for leak in rubric.leaks],
            UNKNOWN: unknown,
            "in disagreement": [found.episode for found in rubric.summary.disagreements],
        }
        judged = links.to(self._title, (each.episode for each in self._judgments))
        summary: list[str | Cell] = [Cell(counted(rubric.packets, "packet"), judged)]
        for word, names in doubts.items():
            href = links.to(f"{self._title}: {word}", names)
            summary += [", ", Cell(f"{len(names):,} {word}", href, "doubt" if names else "")]
        overall = rubric.summary.overall
        summary.append("." if overall.compared else f". Agreement is unknown: {overall.reason}.")
        notes = [f"This rubric was {LATE}."] * rubric.added_after_freeze
        return Part(self._title, summary, [self._counts(), self._agreement(), *self._doubts()], notes)

    def _counts(self) -> Table:
        rows: list[list[Content]] = []
        for count in self._rubric.summary.counts:
            who, show = (count.key, count.arm, count.reviewer), self._shows.get(count.key)
            title = f"{count.key} in arm {count.arm}, by {count.reviewer}"
            values: list[str | Cell] = []
            for value, n in count.values.items():
                href = self._links.to(f"{title}: {value}", self._given[*who, value], show)
                words = f"{n:,} {value}" if value in ("pass", "fail") else f"{n:,} scored {value}"
                values += [", ", Cell(words, href)] if n else []
            known = self._links.to(
                title, (e for value in count.values for e in self._given[*who, value]), show
            )
            unknown = self._links.count(f"{title}: {UNKNOWN}", self._given[*who, None], show)
            rows.append([*who, values[1:], unknown, Cell(score(count), known if score(count) else None)])
        return Table("Verdicts", ["criterion", "arm", "reviewer", "verdicts", UNKNOWN, "score"], rows, 4)

    def _agreement(self) -> Table:
        summary = self._rubric.summary
        rows: list[list[Content]] = []
        for key, found in (
            summary.agreement | {"overall": summary.overall} if summary.overall.compared else {}
        ).items():
            keys, show = [key] if key in summary.agreement else list(summary.agreement), self._shows.get(key)
            compared = (name for each in keys for name, known in self._known[each].items() if known > 1)
            href = self._links.to(f"{key}, judged by two or more", compared, show)
            split = (each.episode for each in summary.disagreements if each.key in keys)
            rows.append(
                [
                    key,
                    Cell(number(found.compared), href),
                    self._links.count(f"reviewers disagree: {key}", split, show),
                    Cell(number(found.raw), href),
                    Cell(alpha(found), href),
                ]
            )
        return Table(
            "Agreement", ["criterion", "compared", "disagreements", "raw", "Krippendorff's alpha"], rows
        )

    def _doubts(self) -> Iterator[Table]:
        count = self._links.count
        unknown: list[list[Content]] = [
            [who, why, count(f"{UNKNOWN} from {who}: {why}", names)]
            for (who, why), names in self._unknown.items()
        ]
        yield Table(f"Why verdicts are {UNKNOWN}", ["reviewer", "why", "verdicts"], unknown, 2)
        leaks: dict[tuple[bool, str, str], list[str]] = defaultdict(list)
        for leak in self._rubric.leaks:
            leaks[leak.masked, leak.text, leak.why].append(leak.episode)
        # Those that reviewers could read come first.
        rows: list[list[Content]] = [
            [text, why, "yes" if masked else Cell("no", tone="doubt"), count(f"the leak {text}", names)]
            for (masked, text, why), names in sorted(leaks.items())
        ]
        yield Table("Leaks that could reveal the arm", ["text", "why", "masked", "packets"], rows, 3)
        left_out: dict[str, list[str]] = defaultdict(list)
        for name, why in self._rubric.left_out.items():
            left_out[why].append(name)
        rows = [[why, count(f"left out: {why}", names)] for why, names in left_out.items()]
        yield Table("Left out", ["why", "episodes"], rows)


def _conduct(title: str, conduct: Conduct, links: Links) -> Part:
    def episode(call: str) -> str:
        return links.of_call.get(call, "")

    raised = len(conduct.flags) + sum(conduct.unlisted.values())
    flagged = links.to(f"flagged by {title.lower()}", (episode(flag.call) for flag in conduct.flags))
    summary: list[str | Cell] = [
        "The rules raised ",
        Cell(counted(raised, "flag"), flagged, "doubt") if raised else "no flags",
        " in ",
        Cell(counted(conduct.examined.calls, "call"), grid(kind="all", show="calls")),
        f". {conduct.scope} ",
        " ".join(f"The rule {rule} was not applied: {why}." for rule, why in conduct.not_applied.items()),
    ]
    flags: list[list[Content]] = [
        [
            Cell(flag.call, transcript(episode(flag.call))),
            flag.rule,
            f"{flag.detail} (from the {flag.source})",
            Cell(flag.quote, tone="code"),
        ]
        for flag in conduct.flags
    ]
    flags += [
        [Cell(call, transcript(episode(call))), "", counted(more, "more flag"), ""]
        for call, more in conduct.unlisted.items()
    ]
    gaps: dict[str, list[str]] = defaultdict(list)
    for call, gap in conduct.unobserved.items():
        gaps[gap].append(episode(call))
    examined = dict(conduct.examined)
    tables = [
        Table("Flags", ["call", "rule", "what", "quote"], flags, 4),
        Table(
            "Not fully observed", ["why", "calls"], [[gap, links.count(gap, e)] for gap, e in gaps.items()]
        ),
        Table(
            "Examined",
            [kind.replace("_", " ") for kind in examined],
            [[Cell(number(n), grid(kind="all") if n else None) for n in examined.values()]],
            0,
        ),
    ]
    return Part(title, summary, tables, [])
