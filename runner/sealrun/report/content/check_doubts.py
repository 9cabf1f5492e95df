"""Why a run's checks may not have tested what they seem to."""

from collections.abc import Iterator

from sealrun.base.wording import first_few
from sealrun.scoring.checks import NOT_FOUND
from sealrun.scoring.document import Results


def check_doubts(document: Results) -> Iterator[str]:
    """One sentence for each kind of doubt, for the results' limitations."""
    codes: dict[tuple[str, str], set[int | None]] = {}
    for episode in document.episodes:
        for run in episode.check_runs:
            codes.setdefault((episode.task, run.id), set()).add(run.exit_code)
    if lost := [f"{check} of {task}" for (task, check), seen in codes.items() if seen == {NOT_FOUND}]:
        yield (
            f"Some checks may have tested nothing: {first_few(sorted(lost), 5)}. "
            f"Each exited {NOT_FOUND} every time, as a shell does when the image lacks a program. "
            "`sealrun validate` shows their output."
        )
