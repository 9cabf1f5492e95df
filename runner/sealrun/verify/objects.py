"""Hashes again every object that the evidence names."""

from sealrun.base.records import Digest
from sealrun.evidence.references import Reference
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots import trees
from sealrun.verify.findings import Findings


class ObjectCheck:
    """Reads each object once, with all that a snapshot holds, and reports any that is missing or damaged."""

    def __init__(self, objects: ObjectReader) -> None:
        self._objects = objects
        # By this process, or by one that it forked.
        self.checked: set[Digest] = set()
        # Apart, because a file may have the same bytes as a tree, and the tree must still be opened.
        self._files: set[Digest] = set()
        self._trees: set[Digest] = {trees.EMPTY}

    @property
    def count(self) -> int:
        return len(self.checked) - (trees.EMPTY in self.checked)

    def check(self, reference: Reference, findings: Findings) -> list[Digest]:
        """Returns the objects that it had not read before."""
        pending, new = [reference], []
        while pending:
            digest, role, is_tree = pending.pop()
            seen = self._trees if is_tree else self._files
            if digest in seen:
                continue
            seen.add(digest)
            new.append(digest)
            with findings.about(role):
                if is_tree:
                    pending.extend(self._children(digest, reference.role))
                else:
                    for _ in self._objects.stream(digest):
                        pass
        self.checked.update(new)
        return new

    def _children(self, tree: Digest, role: str) -> list[Reference]:
        return [
            Reference(entry.digest, f"{entry.name!r} in the {role}", entry.kind != "file")
            for entry in trees.read_tree(self._objects, tree)
            if entry.digest
        ]
