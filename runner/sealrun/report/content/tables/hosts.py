"""The hosts that the run's containers asked."""

from collections.abc import Iterator

from sealrun.report.content.presented import Presented
from sealrun.report.content.tables.model import MOST_ROWS, Cell, Row, Table, count_of

TITLE = "Hosts"
INTRODUCTION = "Every request went through the proxy, and what it fetched is in the bundle."


def asked(document: Presented) -> Iterator[Table]:
    """A row for each host and each kind of container that asked it."""
    rows: list[Row] = [
        [
            Cell(use.host, tone="code"),
            use.by,
            f"{use.requests:,}",
            f"{use.bytes:,}",
            count_of(f"{use.by} asked {use.host}", use.episodes),
            count_of(f"{use.by} did not get what it asked of {use.host}", use.missed_in, tone="doubt"),
        ]
        for use in document.downloads.hosts
    ]
    headers = ["host", "asked by", "requests", "bytes", "episodes", "refused or failed in"]
    yield Table(TITLE, headers, rows, 2, most_rows=MOST_ROWS)
