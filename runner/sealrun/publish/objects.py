"""Makes the published copy of each object, and notes what kind was removed from it."""

import re
import zlib
from collections.abc import Callable, Collection

from sealrun.base.records import Digest, encode
from sealrun.errors import InputError
from sealrun.evidence.capture import Exchange
from sealrun.evidence.journals.entries import Entry, Event
from sealrun.evidence.publication import Kind, Removal, Unsearched
from sealrun.store.objects.interface import READ_LIMIT, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.wire.redaction.exchanges import Redactor, Side
from sealrun.wire.redaction.text import mark

_SCORE_LINE = re.compile(rb"(?im)^[ \t]*(?:score *[:=] *)?[-+]?\.?[0-9][0-9.e+-]*[ \t\r]*$")

Note = Removal | Unsearched


class Copier:
    """Writes redacted copies of objects, and adds to `notes` what each lost or kept from a search."""

    def __init__(
        self, writer: ObjectWriter, redactor: Redactor, frozen: Collection[Digest], notes: list[Note]
    ) -> None:
        self.writer, self.redactor, self.texts = writer, redactor, redactor.texts
        self._frozen, self._notes = frozen, notes
        self._trees: dict[Digest, Digest] = {}
        self._files: dict[Digest, Digest] = {}

    def entry(self, previous: Digest, event: Event, role: str) -> Digest:
        """Its removals are those that no object has taken since the entry before it."""
        digest = self.writer.put(encode(Entry(previous=previous, event=event)))
        self._note(digest, role, self.texts.take_kinds())
        return digest

    def copy(self, digest: Digest, role: str, change: Callable[[bytes], bytes]) -> Digest:
        outer = self.texts.take_kinds()
        if self.writer.size(digest) > READ_LIMIT:
            raise InputError(f"The {role} is over {READ_LIMIT >> 20} MiB, too large to search for secrets.")
        self.texts.obstacles.clear()
        try:
            copy = self.writer.put(change(self.writer.read(digest)))
        except RecursionError:
            raise InputError(f"The {role} is nested too deeply to search for secrets.") from None
        kinds, self.texts.kinds = self.texts.take_kinds(), set(outer)
        self._note(copy, role, kinds if copy != digest else ())
        for obstacle in sorted(self.texts.obstacles):
            self._notes.append(Unsearched(object=copy, role=_storable(role), obstacle=obstacle))
        return copy

    def scores_only(self, data: bytes) -> bytes:
        """The rest of a private check's output may quote its files."""
        self.texts.kinds.add("private-input")
        return b"\n".join([mark("private-input").encode(), *_SCORE_LINE.findall(data)[-1:], b""])

    def exchange(self, exchange: Exchange, role: str, request: Digest | None = None) -> Exchange:
        """`request` is the published request, if that is derived and not redacted."""
        head = self.redactor.head(exchange)
        changes: dict[str, object] = {"original_bytes": exchange.sizes(self.writer.size)}

        def body(side: Side) -> Digest:
            def change(data: bytes) -> bytes:
                data, changes[f"{side}_headers"] = self.redactor.body(head, side, data)
                return data

            return self.copy(getattr(exchange, side), f"{side} {role}", change)

        bodies = {"request": request or body("request"), "response": body("response")}
        return head.model_copy(update=changes | bodies)

    def snapshot(self, tree: Digest, role: str, path: str = "") -> Digest:
        if tree in self._frozen:
            return tree
        if tree not in self._trees:
            outer = self.texts.take_kinds()
            listed = trees.read_tree(self.writer, tree)
            names = self.texts.names(entry.name for entry in listed if entry.name != ".git")
            entries = [
                self._listed(entry, names.get(entry.name) or self.texts.text(entry.name), role, path)
                for entry in listed
                if not self._is_unpublishable_git(entry)
            ]
            self._trees[tree] = copy = trees.write_tree(self.writer, entries)
            kinds, self.texts.kinds = self.texts.take_kinds(), set(outer)
            self._note(copy, f"listing of {path or '.'} in the {role}", kinds)
        return self._trees[tree]

    def _listed(self, entry: trees.Entry, name: str, role: str, folder: str) -> trees.Entry:
        entry = entry._replace(name=name, target=entry.target and self.texts.text(entry.target))
        if entry.digest is None or entry.digest in self._frozen:
            return entry
        if entry.kind != "file":
            return entry._replace(digest=self.snapshot(entry.digest, role, f"{folder}{name}/"))
        if entry.digest not in self._files:
            self._files[entry.digest] = self.copy(
                entry.digest, f"{folder + name!r} in the {role}", self.texts.data
            )
        copy = self._files[entry.digest]
        return entry._replace(digest=copy, size=self.writer.size(copy))

    def _is_unpublishable_git(self, entry: trees.Entry) -> bool:
        """Git names its objects by their hashes, so a repository that holds a secret cannot be mended."""
        if entry.name != ".git" or trees.subtree(entry) in self._frozen:
            return False
        for path, found in trees.walk(self.writer, trees.subtree(entry)):
            if found.kind != "file" or found.digest is None or found.digest in self._frozen:
                continue
            if re.search(r"(?:^|/)objects/pack/[^/]+\.pack$", path):
                # A pack holds deltas, which cannot be searched without running git on the actor's files.
                self.texts.kinds.add("git-pack")
                return True
            if re.search(r"(?:^|/)objects/[0-9a-f]{2}/[0-9a-f]+$", path):
                data = self.writer.read(found.digest)
                try:
                    # Later versions unpack whatever they are given.
                    if self.texts.version == 1:
                        data = zlib.decompressobj().decompress(data, READ_LIMIT)
                except zlib.error:
                    continue
                if self.texts.data(data) != data:
                    return True
        return False

    def _note(self, digest: Digest, role: str, kinds: tuple[Kind, ...]) -> None:
        if kinds:
            self._notes.append(Removal(object=digest, role=_storable(role), kinds=kinds))


def _storable(role: str) -> str:
    return role.encode(errors="replace").decode()
