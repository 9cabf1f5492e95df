"""Renders a study's templates for each profile, from the stored inputs alone."""

from pathlib import PurePosixPath

from sealrun.base.records import Digest, Record
from sealrun.errors import InputError
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.study.factors.folders import joined_folders
from sealrun.study.inputs.references import rendered_for, task_key
from sealrun.study.inputs.stored_files import Inputs
from sealrun.study.manifest.root import Manifest
from sealrun.study.manifest.user import SETUP


class Rendered(Record):
    """The templates as rendered for one profile, by the path as written."""

    # By template, then by the id of each task that uses it, since a task can change the criteria.
    prompts: dict[str, dict[str, Digest]]
    # Each arm's folder and this profile's own, with *.j2 rendered and the suffix dropped.
    folders: dict[str, Digest]


def render(manifest: Manifest, inputs: Inputs, writer: ObjectWriter) -> dict[str, Rendered]:
    """Render and store every template for each profile. Raises InputError if one fails."""
    return {profile: _Renderer(manifest, profile, writer).all(inputs) for profile in manifest.profiles}


class _Renderer:
    def __init__(self, manifest: Manifest, profile: str, writer: ObjectWriter) -> None:
        self.manifest, self.profile, self.writer = manifest, profile, writer

    def all(self, inputs: Inputs) -> Rendered:
        refs = rendered_for(self.manifest, self.profile)
        prompts: dict[str, dict[str, Digest]] = {}
        for ref in (ref for ref in refs if not ref.is_folder):
            task = task_key(ref, self.manifest)
            prompt = self._text(ref.path, inputs.files[ref.path], task)
            prompts.setdefault(ref.path, {})[task] = self.writer.put(prompt)
        paths = dict.fromkeys(ref.path for ref in refs if ref.is_folder)
        folders = {path: self._folder(path, inputs.folders[path]) for path in paths}
        folders |= joined_folders(self.manifest, inputs.files, inputs.folders | folders, self.writer)
        return Rendered(prompts=prompts, folders=folders)

    def _text(self, filename: str, source: Digest, task: str = SETUP) -> bytes:
        # Readers of a bundle import this module for its record, and must never render.
        from sealrun.study.inputs.templates import render_template

        return render_template(self.writer.read(source), filename, self.manifest, self.profile, task)

    def _folder(self, folder: str, snapshot: Digest) -> Digest:
        entries: dict[str, trees.Entry] = {}
        for path, entry in list(trees.walk(self.writer, snapshot)):
            if entry.kind != "file" or entry.digest is None or PurePosixPath(path).suffix != ".j2":
                continue
            filename, target = str(PurePosixPath(folder) / path), path.removesuffix(".j2")
            if trees.find(self.writer, snapshot, target) is not None:
                raise InputError(f"`{filename}` would replace `{target}`. Remove one.")
            data = self._text(filename, entry.digest)
            name = entry.name.removesuffix(".j2")
            entries[target] = entry._replace(name=name, digest=self.writer.put(data), size=len(data))
        if not entries:
            return snapshot
        rest = trees.without(self.writer, snapshot, [f"{target}.j2" for target in entries])
        return trees.with_entries(self.writer, rest, entries)
