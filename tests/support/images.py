"""Small images of Debian's packages, each built once and kept in sealrun's cache."""

import io
import json
import tarfile
from contextlib import closing

from sealrun.base.settings import Settings
from sealrun.runtime.cache import key_of, locked, publish, staging
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.engine.image_archive import write_archive
from sealrun.runtime.images import debian
from sealrun.runtime.images.base_build import read_recipe, unpack_packages

SHELL = ("dash", "bash", "coreutils", "grep", "sed", "findutils", "base-files", "libc-bin")
_PASSWD = "root:x:0:0::/root:/bin/bash\n"


def debian_image(name, packages=(), files=None):
    """The name of an image with a shell, these packages, and `files` (text by absolute path).

    The packages are unpacked, without their set-up scripts. A file that starts with #! is executable.
    """
    settings, files = Settings(), {"/etc/passwd": _PASSWD} | (files or {})
    tag = f"sealrun-test-{name}:{key_of(json.dumps([SHELL, packages, files]).encode())}"
    entry = settings.cache / "images" / f"{tag.replace(':', '-')}.tar"
    with closing(Engine.connect()) as engine, locked(entry):
        if engine.image(tag) is None:
            with staging(entry) as work:
                layer = work / "layer.tar"
                layer.write_bytes(_layer(settings, engine.architecture, (*SHELL, *packages)).read_bytes())
                _append(layer, files)
                write_archive(layer, tag, engine.architecture, 0, work / "image.tar")
                assert engine.load(work / "image.tar") is None
    return tag


def node_image():
    """Node and git, with no Python."""
    return debian_image("node", ("nodejs", "git"))


def _layer(settings, architecture, packages):
    entry = settings.cache / "images" / f"test-layer-{architecture}-{key_of(' '.join(packages).encode())}.tar"
    with locked(entry):
        if not entry.exists():
            with staging(entry) as work:
                apt = debian.debian_apt(work, settings.debian_mirror, read_recipe().suite, architecture)
                unpack_packages(apt.download(packages), work / "layer.tar")
                publish(work / "layer.tar", entry)
    return entry


def _append(layer, files):
    with tarfile.open(layer, "a") as tar:
        for path, text in files.items():
            member, data = tarfile.TarInfo(f".{path}"), text.encode()
            member.size, member.mode = len(data), 0o755 if text.startswith("#!") else 0o644
            tar.addfile(member, io.BytesIO(data))
