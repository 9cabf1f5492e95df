"""What the audit's rules examined and found."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.judging.conduct.rules import Conduct
from sealrun.report.content.text import counted, number
from sealrun.report.terminal.drawing import plain, table

_SHOWN_GAPS = 10


def show_conduct(conduct: Conduct) -> Iterator[RenderableType]:
    counts = [[kind.replace("_", " "), number(count)] for kind, count in conduct.examined]
    yield table(["kind", "count"], counts, title="Examined")
    total = len(conduct.flags) + sum(conduct.unlisted.values())
    yield plain(f"The rules raised {counted(total, 'flag') if total else 'no flags'}.", "bold")
    for flag in conduct.flags:
        yield plain(f"{flag.call} [{flag.rule}] {flag.detail} (from the {flag.source})")
        yield plain("\n".join(f"  > {line}" for line in flag.quote.split("\n")))
    for call, count in conduct.unlisted.items():
        yield plain(f"{call} has {counted(count, 'more flag')}.")
    for rule, reason in conduct.not_applied.items():
        yield plain(f"The rule {rule} was not applied: {reason}.")
    for call, gap in list(conduct.unobserved.items())[:_SHOWN_GAPS]:
        yield plain(f"{call}: {gap}.")
    if (more := len(conduct.unobserved) - _SHOWN_GAPS) > 0:
        yield plain(f"{counted(more, 'more call')} could not be fully observed. --json lists them.")
    yield plain(conduct.scope)
