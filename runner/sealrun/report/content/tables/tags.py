"""The primary measure, by tag and arm."""

from collections.abc import Iterator
from itertools import groupby

from sealrun.report.content.figures import amount
from sealrun.report.content.presented import Presented
from sealrun.report.content.tables.model import MOST_ROWS, Cell, Episodes, Row, Table
from sealrun.report.content.tags import TagResult

TITLE = "By tag"
INTRODUCTION = "A task counts under each of its tags. These means are exploratory, and nothing is tested."


def means(document: Presented) -> Iterator[Table]:
    """A row for each tag."""
    rows: list[Row] = [
        [tag, *map(_cell, own)] for tag, own in groupby(document.by_tag, lambda each: each.tag)
    ]
    if rows:
        summary = f"the mean of `{document.by_tag[0].measure}`, and the number of episodes."
        yield Table(TITLE, ["tag", *document.arms], rows, summary=summary, most_rows=MOST_ROWS)


def _cell(each: TagResult) -> Cell:
    lacking = f", {each.missing:,} missing" if each.missing else ""
    text = f"{amount(each.mean, each.is_share)} ({len(each.episodes):,}{lacking})"
    return Cell(text, Episodes(f"{each.arm}, with the tag {each.tag}", each.episodes))
