"""Derives the arms of a study with factors, and their files, again."""

from collections.abc import Iterator

from sealrun.base.records import WITHHELD
from sealrun.errors import InputError
from sealrun.store.objects.interface import HashOnly
from sealrun.study.factors.arms import section_inputs, with_arms
from sealrun.study.factors.expansion import with_sections
from sealrun.study.factors.folders import joined_folders
from sealrun.study.factors.sources import Stored
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.manifest.root import Manifest
from sealrun.study.reading.document import Document


def with_derived_arms(written: Manifest, document: Document, study: FrozenStudy) -> Manifest:
    """The manifest as a freeze would hold it. The sections of a withheld file are taken as they are."""
    inputs, frozen = study.inputs, study.freeze.manifest
    if not written.factors or written.files != frozen.files:
        return written
    digests = inputs.files | inputs.folders
    if any(digests.get(name) == WITHHELD for name in section_inputs(frozen)):
        others = {name: each for name, each in written.factors.items() if not each.of}
        factors = {name: each for name, each in frozen.factors.items() if each.of or name in others} | others
        return with_arms(written.model_copy(update={"factors": factors}), document)
    source = Stored(study.objects, inputs.files, inputs.folders, written.files)
    return with_arms(with_sections(written, document, source), document)


def folder_problems(study: FrozenStudy) -> Iterator[str]:
    """Each arm's folder that is not the one that its factors give."""
    if not study.manifest.factors:
        return
    inputs, found = study.inputs, set[str]()
    try:
        for held in (inputs.folders, *(each.folders for each in study.contents.rendered.values())):
            derived = joined_folders(
                study.manifest, inputs.files, inputs.folders | held, HashOnly(study.objects)
            )
            found |= {key for key, digest in derived.items() if held[key] != digest}
    except (InputError, KeyError) as error:
        yield f"its arms' files cannot be derived: {error}"
    for name, arm in study.manifest.arms.items():
        if arm.files in found:
            yield f"the files of arm {name} are not those that its factors give"
