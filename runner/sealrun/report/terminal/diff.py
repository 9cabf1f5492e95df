"""Shows the difference between two snapshots."""

import re
from collections.abc import Iterator

from rich.text import Text

from sealrun.base.wording import counted
from sealrun.report.content.inspection.writes import sides_of
from sealrun.report.terminal.drawing import plain
from sealrun.scoring.diff import Diff, Side

_OMISSIONS = {
    "binary": "Binary content differs",
    "large": "The file is too large to compare",
    "limit": "The diff has reached its size limit, so this file was not compared",
}
_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def show_diff(diff: Diff) -> Iterator[Text]:
    """Each changed path, with its patch or the reason why it has none."""
    for path in diff.paths:
        yield plain(f"{path.change} {path.path}: {' -> '.join(sides_of(path))}", "bold")
        if path.omitted:
            yield plain(f"{_OMISSIONS[path.omitted]}. `sealrun cat` prints its bytes.")
        if path.patch:
            yield plain(f"--- {_label('a/', path.path, path.before)}", "bold")
            yield plain(f"+++ {_label('b/', path.path, path.after)}", "bold")
            yield from show_patch(path.patch)
    if diff.unlisted:
        yield plain(f"Not listed: {counted(diff.unlisted, 'more path')}. `sealrun checkout` writes out all.")


def show_patch(patch: str) -> Iterator[Text]:
    """A unified diff in colour."""
    for run in re.finditer(r"(.).*(?:\n\1.*){0,999}", patch):
        yield plain(run[0], _STYLES.get(run[1], ""))


def _label(prefix: str, path: str, side: Side | None) -> str:
    if side is None or side.kind != "file":
        return "/dev/null"
    if path.startswith('"'):
        return f'"{prefix}{path[1:]}'
    # The tab tells patch where a name with spaces ends.
    return prefix + path + ("\t" if " " in path else "")
