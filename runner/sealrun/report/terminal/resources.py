"""The table of what each arm used."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.evidence.capture import Usage
from sealrun.report.content.text import number, total
from sealrun.report.terminal.drawing import table
from sealrun.scoring.document import Tally


def show_resources(tallies: dict[str, Tally], currency: str) -> Iterator[RenderableType]:
    columns = [_cells(tally, currency) for tally in tallies.values()]
    labels = dict.fromkeys(label for column in columns for label in column)
    rows = [[label, *(column.get(label, "") for column in columns)] for label in labels]
    yield table(["totals", *tallies], rows, title="Resources")


def _cells(tally: Tally, currency: str) -> dict[str, str]:
    cells = {"calls": number(tally.calls), "process seconds": total(tally.seconds, tally.seconds_missing)}
    if tally.native_seconds is not None or tally.native_seconds_missing:
        cells["native seconds"] = total(tally.native_seconds, tally.native_seconds_missing)
    if tally.requests or tally.usage_missing:
        usage = tally.usage or Usage()
        cells |= {
            "requests": number(tally.requests),
            **({"  of which retried by the gateway": number(tally.retried)} if tally.retried else {}),
            "request / response bytes": f"{tally.request_bytes:,} / {tally.response_bytes:,}",
            "input tokens": total(usage.input, tally.usage_missing),
            "  of which cached": number(usage.cached_input),
            "output tokens": total(usage.output, tally.usage_missing),
            f"cost in {currency}": "UNKNOWN" if tally.cost is None else total(tally.cost, tally.cost_missing),
        }
    if tally.usage_disagreements or tally.native_usage_missing:
        native = tally.native_usage or Usage()
        cells |= {
            "input tokens by the CLI's count": total(native.input, tally.native_usage_missing),
            "output tokens by the CLI's count": total(native.output, tally.native_usage_missing),
            "calls whose counts disagree": number(tally.usage_disagreements),
        }
    return cells
