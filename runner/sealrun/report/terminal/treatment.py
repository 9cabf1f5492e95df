"""How often each arm's instruction files and skills reached the model."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.report.content.text import counted
from sealrun.report.terminal.drawing import plain, table
from sealrun.scoring.document import Results, Treatment
from sealrun.scoring.treatment import misses

MOST_ROWS = 20
_REACH = {"whole": "sent whole", "cut": "cut short", "absent": "not sent"}


def reached(found: Treatment | None) -> Iterator[tuple[str, bool, str]]:
    """Each file's path, whether it is the arm's own, and what became of it."""
    for file in found.instructions if found else ():
        yield file.path, file.from_arm, _REACH[file.reached]
    for skill in found.skills if found else ():
        word = "used" if skill.used else "listed, not used" if skill.listed else "not listed"
        yield skill.path, skill.from_arm, word


def uptake(document: Results) -> list[list[str]]:
    """A row for each arm and file: what became of it in the episodes that had it and sent a request."""
    found: dict[str, dict[str, Counter[str]]] = {arm: {} for arm in document.arms}
    for episode in document.episodes:
        for path, _, word in reached(episode.treatment):
            found[episode.arm].setdefault(path, Counter())[word] += 1
    return [
        [arm, path, "; ".join(f"{word}: {n} of {ways.total()}" for word, n in ways.items())]
        for arm, paths in found.items()
        for path, ways in paths.items()
    ]


def show_treatment(document: Results) -> Iterator[RenderableType]:
    rows = uptake(document)
    if rows:
        yield table(["arm", "file", "episodes"], rows[:MOST_ROWS], labels=3, title="What reached the model")
    if len(rows) > MOST_ROWS:
        yield plain(f"--json has {counted(len(rows) - MOST_ROWS, 'more file')}.")
    missed = Counter(
        (episode.arm, miss) for episode in document.episodes for miss in misses(episode.treatment)
    )
    for (arm, miss), count in missed.most_common(MOST_ROWS):
        yield plain(f"warning: in {counted(count, 'episode')} of arm {arm}, {miss}.", "yellow")
