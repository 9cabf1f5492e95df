"""Where and when each chain wrote files."""

from fnmatch import fnmatchcase
from itertools import islice

from sealrun.base.records import WITHHELD, Record
from sealrun.base.wording import counted
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.inspection.home import Home
from sealrun.scoring.diff import PathDiff, Side, quoted
from sealrun.scoring.document import Results
from sealrun.store.snapshots import trees
from sealrun.store.snapshots.trees import Effect

MAX_WRITES_PER_CALL = 1_000


class Write(Record):
    """A file that one call added, changed or removed."""

    chain: str
    task: str
    call: str
    path: str
    change: Effect
    # Its path then starts with ~/, as that of a workspace's file seldom does.
    in_home: bool


class Writes(Record):
    """The files that a run's calls added, changed or removed."""

    run: str
    # By chain, then in the order of the chain's calls, then the workspace before HOME.
    writes: tuple[Write, ...]
    # How many further paths each of these calls wrote.
    unlisted: dict[str, int]
    # Calls whose snapshot is missing or withheld, so that what they wrote is not known.
    unknown: tuple[str, ...]
    # Likewise for HOME, which a publication withholds.
    unknown_home: tuple[str, ...]


def find_writes(evidence: Evidence, document: Results, glob: str = "*") -> Writes:
    """List the paths matching `glob` that each call changed.

    A call is compared with the snapshots that it was given, so a task's own files are not its writes.
    """
    writes: list[Write] = []
    unlisted: dict[str, int] = {}
    unknown, unknown_home = [], []
    homes = {arm: Home(evidence.study, arm) for arm in document.arms}
    for episode in document.everything():
        where = {"chain": episode.chain, "task": episode.task}
        for call in episode.calls:
            in_workspace = None
            if call.workspace is None or call.workspace == WITHHELD:
                unknown.append(call.id)
            else:
                in_workspace = trees.diff_files(evidence.objects, call.workspace_before, call.workspace)
            if (in_home := homes[episode.arm].changes(call.home_before, call.home)) is None:
                unknown_home.append(call.id)
            for changes in filter(None, (in_workspace, in_home)):
                found = (change for change in changes if fnmatchcase(change.path, glob))
                writes += (
                    Write(
                        **where,
                        call=call.id,
                        path=quoted(c.path),
                        change=c.effect,
                        in_home=changes is in_home,
                    )
                    for c in islice(found, MAX_WRITES_PER_CALL)
                )
                if more := sum(1 for _ in found):
                    unlisted[call.id] = unlisted.get(call.id, 0) + more
    return Writes(
        run=document.run,
        writes=tuple(writes),
        unlisted=unlisted,
        unknown=tuple(unknown),
        unknown_home=tuple(unknown_home),
    )


def sides_of(path: PathDiff) -> list[str]:
    """What a changed path was before and after, said once if both are alike."""
    return list(dict.fromkeys(_described(side) for side in (path.before, path.after) if side))


def _described(side: Side) -> str:
    if side.kind == "link":
        return f"link to {side.target}"
    return f"{side.kind} {side.mode}" + (f", {counted(side.size, 'byte')}" if side.kind == "file" else "")
