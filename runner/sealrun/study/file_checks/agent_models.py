"""Warns where a sub-agent or a skill names a model that its actor does not have."""

import re
from collections.abc import Iterator, Mapping

from sealrun.study.actor_kinds import kind_or_default
from sealrun.study.inputs.folder_scan import FolderScan
from sealrun.study.inputs.git_files import Listing, read_committed
from sealrun.study.inputs.references import WORKSPACE_ROLES, Reference, arms_given
from sealrun.study.manifest.actor import Actor
from sealrun.study.manifest.root import Manifest
from sealrun.study.reading.document import Document
from sealrun.study.reading.problems import shown
from sealrun.study.reading.text import read_start

# The line `model:` of the front matter.
_MODEL = re.compile(r"""\A---[ \t\r]*\n(?:(?!---)[^\n]*\n)*?model:[ \t]*["']?([^\s"'#]+)""")


def check_agent_models(
    manifest: Manifest, folders: Mapping[Reference, FolderScan | Listing], document: Document
) -> None:
    """Warn of each file whose front matter names a model that its arm's actor may not ask for."""
    for ref, folder in folders.items():
        actors = [manifest.actor_of(arm) for arm in _arms_of(ref, manifest)]
        for cli in dict.fromkeys(actor.cli or "" for actor in actors if ref.role in WORKSPACE_ROLES):
            if (kind := kind_or_default(cli)).agent_files is None:
                continue
            for path, model in _named_models(folder, re.compile(kind.agent_files)):
                own = (actor for actor in actors if actor.cli == cli)
                if lacking := next((a for a in own if not _has(a, model, kind.model_families)), None):
                    is_replaced = model in kind.model_families or (
                        "agents/" in path and not lacking.other_models
                    )
                    fate = (
                        f"it will run on {shown(lacking.model or '')}"
                        if is_replaced
                        else "it will be refused"
                    )
                    document.warn(
                        ref.place,
                        f"{shown(path)} asks for the model {shown(model)}, which the actor lacks, so {fate}. "
                        "To allow it, list the model's full name in the actor's `other_models`.",
                    )


def _arms_of(ref: Reference, manifest: Manifest) -> list[str]:
    """The arms that are given this folder."""
    named = arms_given(ref, manifest)
    return [arm for arm in manifest.arms if not named or arm in named]


def _has(actor: Actor, model: str, families: tuple[str, ...]) -> bool:
    if model in families:
        return any(model in name for name in actor.models)
    return model == "inherit" or model in actor.models


def _named_models(folder: FolderScan | Listing, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    if isinstance(folder, Listing):
        files = {path: read_committed(folder, path) for path in folder.files if pattern.search(path)}
    else:
        names = {str(path.relative_to(folder.root)): path for path in folder.paths if path.suffix == ".md"}
        files = {
            name: read_start(path) for name, path in names.items() if pattern.search(name) and path.is_file()
        }
    for path, data in files.items():
        if found := _MODEL.match(data.decode("utf-8-sig", errors="replace")):
            yield path, found[1]
