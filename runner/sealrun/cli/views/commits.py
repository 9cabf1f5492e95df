"""What `import commits` kept, and why it left the rest out."""

from collections.abc import Iterator

from rich.text import Text

from sealrun.base.wording import counted
from sealrun.cli.views.imports import show_losses
from sealrun.importers.commits.importer import REJECTED_FILE, ImportedCommits, reason_counts
from sealrun.report.terminal.drawing import plain


def show_commits(imported: ImportedCommits) -> Iterator[Text]:
    clusters = len({task.cluster or task.id for task in imported.tasks})
    yield plain(
        f"Wrote {counted(len(imported.tasks), 'task')} in {counted(clusters, 'cluster')} to {imported.study}."
    )
    if imported.rejected:
        yield plain(f"Left out {counted(len(imported.rejected), 'commit')}, which {REJECTED_FILE} lists:")
        yield from map(plain, reason_counts([each.reason for each in imported.rejected]))
    yield from show_losses(imported.losses, len(imported.tasks))
    yield plain(
        f"To compare with and without a file on them: sealrun eval AGENTS.md --study {imported.study}"
    )
