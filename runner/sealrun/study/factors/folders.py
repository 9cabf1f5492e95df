"""Joins each arm's folder from its factors' folders and sections. The freeze and `verify` both use this."""

from collections.abc import Mapping

from sealrun.base.records import WITHHELD, Digest
from sealrun.errors import InputError
from sealrun.store.objects.interface import ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.study.factors.arms import inputs_of
from sealrun.study.factors.design import factors_of_arms
from sealrun.study.factors.sections import Outline, Section
from sealrun.study.factors.sources import Source, Stored, workspace_path
from sealrun.study.manifest.root import Manifest
from sealrun.study.reading.problems import shown


def joined_folders(
    manifest: Manifest, files: Mapping[str, Digest], folders: Mapping[str, Digest], writer: ObjectWriter
) -> dict[str, Digest]:
    """By each arm's `files`, less those that are made from a withheld input.

    `files` and `folders` are the study's stored inputs. Raises InputError if a section is not among them.
    """
    digests = {**files, **folders}
    arms = {
        key: mix
        for arm, mix in factors_of_arms(manifest).items()
        if (key := manifest.arms[arm].files)
        and all(digests[name] != WITHHELD for name in inputs_of(manifest, mix))
    }
    split = _split(manifest, Stored(writer, files, folders, manifest.files)) if arms else {}
    joined = {}
    for key, mix in arms.items():
        texts = {
            path: outline.without([section for name, section in sections.items() if name not in mix])
            for path, (outline, sections) in split.items()
        }
        own = [folders[path] for name in mix if (path := manifest.factors[name].files)]
        joined[key] = trees.overlay(writer, [*own, trees.from_files(writer, texts)])
    return joined


def _split(manifest: Manifest, source: Source) -> dict[str, tuple[Outline, dict[str, Section]]]:
    """By its path in the workspace, each file with its factors' sections."""
    found: dict[str, tuple[Outline, dict[str, Section]]] = {}
    for name, factor in manifest.factors.items():
        if factor.of is None:
            continue
        if (path := workspace_path(factor.of, manifest.files)) not in found:
            found[path] = Outline(source.read(factor.of) or b"", factor.of), {}
        outline, sections = found[path]
        if (section := outline.section_of(factor)) is None:
            raise InputError(
                f"The study's inputs lack the section {shown(factor.section or '')} of {shown(factor.of)}. "
                "Check that the file is not left out of `files`, and that it is not being changed."
            )
        sections[name] = section
    return found
