"""Reads a study's folders and commits alike, as the files that they give an actor."""

import os
import posixpath
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from sealrun.study.inputs.folder_scan import FolderScan
from sealrun.study.inputs.git_files import Listing, read_committed, steps_to
from sealrun.study.inputs.references import Reference
from sealrun.study.reading.text import MAX_TEXT_BYTES, read_start

_GIT_LINK = 0o120000


class Layer:
    """One folder or commit that a manifest names."""

    def __init__(self, ref: Reference, source: FolderScan | Listing) -> None:
        self.ref, self.source = ref, source
        self._read: dict[str, bytes] = {}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """By the path of each file and link."""
        if isinstance(self.source, Listing):
            return {path: file.size for path, file in self.source.files.items()}
        return {name: path.lstat().st_size for name, path in self._on_disk.items()}

    @cached_property
    def _on_disk(self) -> dict[str, Path]:
        paths = self.source.paths if isinstance(self.source, FolderScan) else ()
        suffix = ".j2" if self.ref.role in ("arm", "profile") else ""
        return {
            path.relative_to(self.source.root).as_posix().removesuffix(suffix): path
            for path in paths
            if os.path.islink(path) or os.path.isfile(path)
        }

    @cached_property
    def paths(self) -> set[str]:
        """Those of its folders too."""
        return {step for path in self.sizes for step in steps_to(path)}

    def link(self, path: str) -> str | None:
        """Where the path leads from the top, if it is a link."""
        if isinstance(self.source, Listing):
            is_link = self.source.files[path].mode == _GIT_LINK
            target = os.fsdecode(read_committed(self.source, path)) if is_link else None
        else:
            target = os.readlink(self._on_disk[path]) if os.path.islink(self._on_disk[path]) else None
        return target and posixpath.normpath(posixpath.join(posixpath.dirname(path), target))

    def read(self, path: str) -> bytes:
        """Empty for a link, and for a file that is too large or cannot be read."""
        if path not in self._read:
            if self.link(path) or self.sizes[path] > MAX_TEXT_BYTES:
                self._read[path] = b""
            elif isinstance(self.source, Listing):
                self._read[path] = read_committed(self.source, path)
            else:
                file = self._on_disk[path]
                self._read[path] = read_start(file) if os.access(file, os.R_OK) else b""
        return self._read[path]


def text_in(layers: Sequence[Layer], path: str) -> str | None:
    """The text at a path where layers lie over one another, the last on top. None if nothing is there."""
    for _ in range(8):
        holders = (
            (layer, step) for layer in reversed(layers) for step in steps_to(path) if step in layer.sizes
        )
        if (found := next(holders, None)) is None:
            return "" if any(path in layer.paths for layer in layers) else None
        layer, step = found
        if (target := layer.link(step)) is None:
            return layer.read(path).decode("utf-8-sig", errors="replace") if step == path else None
        path = target + path[len(step) :]
    return None
