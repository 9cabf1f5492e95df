"""Groups commits that are parts of one piece of work, since their tasks are not independent."""

from collections.abc import Sequence
from itertools import combinations

from sealrun.importers.commits.changes import Change
from sealrun.importers.commits.prompts import REFERENCE

_DAY = 86400
_TELLING_LENGTH = 25


def clusters_of(changes: Sequence[Change]) -> dict[str, str]:
    """By commit, the name of its cluster. A commit that is related to no other has none."""
    groups = {change.commit.id: {change.commit.id} for change in changes}
    for one, other in combinations(changes, 2):
        if _are_related(one, other):
            joined = groups[one.commit.id] | groups[other.commit.id]
            groups |= dict.fromkeys(joined, joined)
    return {commit: f"with-{min(group)[:10]}" for commit, group in groups.items() if len(group) > 1}


def _are_related(one: Change, other: Change) -> bool:
    if _issues(one) & _issues(other) or one.commit.subject == other.commit.subject:
        return True
    if set(one.code).isdisjoint(other.code):
        return False
    is_one_session = (
        one.commit.author == other.commit.author and abs(one.commit.time - other.commit.time) < _DAY
    )
    return is_one_session or _reworks(one, other) or _reworks(other, one)


def _issues(change: Change) -> set[str]:
    found = REFERENCE.findall(change.commit.message)
    return {"".join(filter(str.isdigit, each.rpartition("/")[2])) for each in found}


def _reworks(later: Change, earlier: Change) -> bool:
    written = {line.strip() for line in earlier.added_code if len(line.strip()) >= _TELLING_LENGTH}
    return not written.isdisjoint(map(str.strip, later.removed_code))
