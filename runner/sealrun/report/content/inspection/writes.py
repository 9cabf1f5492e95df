"""Where and when each chain wrote files."""

from fnmatch import fnmatchcase

from sealrun.base.records import WITHHELD, Record
from sealrun.base.wording import counted
from sealrun.evidence.run_evidence import Evidence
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


class Writes(Record):
    """The files that a run's calls added, changed or removed."""

    run: str
    # By chain, then in the order of the chain's calls, then by path.
    writes: tuple[Write, ...]
    # How many further paths each of these calls wrote.
    unlisted: dict[str, int]
    # Calls whose snapshot is missing or withheld, so that what they wrote is not known.
    unknown: tuple[str, ...]


def find_writes(evidence: Evidence, document: Results, glob: str = "*") -> Writes:
    """List the paths matching `glob` that each call changed.

    A call is compared with the workspace that it was given, so a task's own files are not its writes.
    """
    writes: list[Write] = []
    unlisted: dict[str, int] = {}
    unknown = []
    for episode in document.everything():
        chain, task = episode.chain, episode.task
        for call in episode.calls:
            if call.workspace is None or call.workspace == WITHHELD:
                unknown.append(call.id)
                continue
            changes = trees.diff_files(evidence.objects, call.workspace_before, call.workspace)
            for count, change in enumerate((c for c in changes if fnmatchcase(c.path, glob)), 1):
                if count > MAX_WRITES_PER_CALL:
                    unlisted[call.id] = count - MAX_WRITES_PER_CALL
                    continue
                path, effect = quoted(change.path), change.effect
                writes.append(Write(chain=chain, task=task, call=call.id, path=path, change=effect))
    return Writes(run=document.run, writes=tuple(writes), unlisted=unlisted, unknown=tuple(unknown))


def sides_of(path: PathDiff) -> list[str]:
    """What a changed path was before and after, said once if both are alike."""
    return list(dict.fromkeys(_described(side) for side in (path.before, path.after) if side))


def _described(side: Side) -> str:
    if side.kind == "link":
        return f"link to {side.target}"
    return f"{side.kind} {side.mode}" + (f", {counted(side.size, 'byte')}" if side.kind == "file" else "")
