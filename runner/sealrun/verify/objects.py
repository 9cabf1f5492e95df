"""Hashes again every object that the evidence names."""

from sealrun.base.records import Digest
from sealrun.evidence.references import Reference
from sealrun.store.objects.interface import ObjectReader
from sealrun.store.snapshots import trees
from sealrun.verify.findings import Findings


class ObjectCheck:
    """Reads each object once, with all that a snapshot holds, and reports any that is missing or damaged."""

    def __init__(self, objects: ObjectReader, findings: Findings) -> None:
        self._objects, self._findings = objects, findings
        # Apart, because a file may have the same bytes as a tree, and the tree must still be opened.
        self._files: set[Digest] = set()
        self._trees: set[Digest] = {trees.EMPTY}

    @property
    def count(self) -> int:
        return len(self._files | self._trees) - 1

    def check(self, reference: Reference) -> None:
        pending = [reference]
        while pending:
            digest, role, is_tree = pending.pop()
            seen = self._trees if is_tree else self._files
            if digest in seen:
                continue
            seen.add(digest)
            with self._findings.about(role):
                if is_tree:
                    pending.extend(self._children(digest, reference.role))
                else:
                    for _ in self._objects.stream(digest):
                        pass

    def _children(self, tree: Digest, role: str) -> list[Reference]:
        return [
            Reference(entry.digest, f"{entry.name!r} in the {role}", entry.kind != "file")
            for entry in trees.read_tree(self._objects, tree)
            if entry.digest
        ]
