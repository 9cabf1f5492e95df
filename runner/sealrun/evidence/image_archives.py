"""Tells which image an archive of `docker save` holds, whichever image store wrote it.

The classic store's id for an image is the digest of its configuration. The containerd store's is the digest
of a manifest, or of an index of manifests, that leads to that configuration.
A fingerprint is the same on both.
"""

import json
import posixpath
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sealrun.base.json_values import dump
from sealrun.base.records import Digest, digest_of
from sealrun.store.objects.interface import CHUNK, MIB, as_file

_MAX_DOCUMENT_BYTES = 4 * MIB
_MAX_KEPT_BYTES = 32 * MIB
_LISTS = ("manifest.json", "index.json", "repositories")
_NAME_ANNOTATIONS = {"io.containerd.image.name", "org.opencontainers.image.ref.name"}
# Stored fingerprints depend on these and on their order.
_SETTINGS = ("Env", "Entrypoint", "Cmd", "User", "WorkingDir", "Volumes", "Labels")


class ArchivedImage(NamedTuple):
    """The one image of an archive."""

    # Every id that provably leads to this image's configuration.
    ids: frozenset[Digest]
    architecture: str | None
    fingerprint: Digest
    # Loading the archive would give the image a name.
    is_named: bool


class _Members(NamedTuple):
    sizes: dict[str, int]
    # Of the small files, by name.
    digests: dict[str, Digest]
    documents: dict[Digest, bytes]

    def parsed(self, name: str) -> Any:
        return json.loads(self.documents[self.digests[name]]) if name in self.digests else {}


def fingerprint_of(architecture: str | None, layers: Sequence[str], settings: Mapping[str, Any]) -> Digest:
    """Names an image by the digests of its uncompressed layers, and by its settings."""
    # Engines differ in how they show an empty setting.
    facts = [architecture, list(layers), [settings.get(key) or None for key in _SETTINGS]]
    return digest_of(json.dumps(facts, sort_keys=True, separators=(",", ":")).encode())


def read_archive(chunks: Iterator[bytes]) -> ArchivedImage | None:
    """Identify the image in an archive, reading to its end. None unless it holds exactly one."""
    try:
        members = _members(chunks)
        (entry,) = members.parsed("manifest.json")
        indexed = members.parsed("index.json").get("manifests") or ()
        config_digest, config = members.digests[entry["Config"]], members.parsed(entry["Config"])
        layers = config.get("rootfs", {}).get("diff_ids") or ()
        ids = {config_digest, _id_after_import(members, entry, layers)}
        ids |= {each["digest"] for each in indexed} & _leading_to(config_digest, members.documents)
        is_named = entry.get("RepoTags") or members.parsed("repositories")
        is_named = is_named or any(_NAME_ANNOTATIONS & set(each.get("annotations") or ()) for each in indexed)
        architecture = config.get("architecture")
        fingerprint = fingerprint_of(architecture, layers, config.get("config") or {})
    except (tarfile.TarError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return ArchivedImage(frozenset(ids), architecture, fingerprint, bool(is_named))


def _members(chunks: Iterator[bytes]) -> _Members:
    members, kept = _Members({}, {}, {}), 0
    with tarfile.open(fileobj=as_file(chunks), mode="r|", bufsize=CHUNK) as tar:
        for member in tar:
            name = posixpath.normpath(f"/{member.name}").lstrip("/")
            file = tar.extractfile(member) if member.isfile() and member.size <= _MAX_DOCUMENT_BYTES else None
            if name in members.digests or (name in _LISTS and file is None):
                raise ValueError(name)
            members.sizes[name] = member.size
            if file is None:
                continue
            data = file.read()
            members.digests[name] = digest_of(data)
            if name in _LISTS or data.lstrip().startswith(b"{"):
                members.documents[members.digests[name]] = data
                if (kept := kept + len(data)) > _MAX_KEPT_BYTES:
                    raise ValueError(name)
    # A stored object's digest is checked at the end of its stream.
    for _ in chunks:
        pass
    return members


def _leading_to(config: Digest, documents: Mapping[Digest, bytes]) -> set[Digest]:
    """The manifests that name this configuration, and the indexes above them."""
    parents: dict[Digest, list[Digest]] = {}
    for digest, data in documents.items():
        document = json.loads(data)
        if isinstance(document, dict) and "schemaVersion" in document:
            for child in document.get("manifests") or filter(None, [document.get("config")]):
                parents.setdefault(child["digest"], []).append(digest)
    found, waiting = set(), [config]
    while waiting:
        above = parents.pop(waiting.pop(), [])
        found.update(above)
        waiting += above
    return found


def _id_after_import(members: _Members, entry: Mapping[str, Any], layers: Sequence[str]) -> Digest:
    """The digest of the manifest that containerd writes for an archive with none, as the built base is."""

    def described(kind: str, digest: str, name: str) -> dict[str, object]:
        return {
            "mediaType": f"application/vnd.docker.{kind}",
            "digest": digest,
            "size": members.sizes.get(name),
        }

    files = zip(layers, entry.get("Layers") or (), strict=False)
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
        "config": described("container.image.v1+json", members.digests[entry["Config"]], entry["Config"]),
        "layers": [described("image.rootfs.diff.tar", digest, name) for digest, name in files],
    }
    return digest_of(dump(manifest))
