"""Builds the base image from Debian's packages, where no registry can be reached.

The host only downloads. mmdebstrap runs in a throwaway image of unpacked packages, so the build needs no
root, and its result does not depend on the host's distribution or user.
"""

import json
import os
import secrets
import shutil
import subprocess
import tarfile
import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sealrun.base import bundled
from sealrun.base.records import Record
from sealrun.errors import NotReadyError
from sealrun.runtime.cache import Say, key_of, publish, staging
from sealrun.runtime.engine.container import Container, Mount
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.engine.image_archive import write_archive
from sealrun.runtime.images import debian
from sealrun.runtime.markers import exchange_markers

_BUILD_SECONDS = 1800
# What dpkg and the packages' scripts need. All are among the engine's defaults.
_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "MKNOD", "SETGID", "SETUID", "SYS_CHROOT")
_UNUSED = ("./usr/share/doc/", "./usr/share/man/", "./usr/share/locale/")


class Recipe(Record):
    """The base image's description, from images/base/image.toml."""

    pull: str
    programs: tuple[str, ...]
    suite: str
    packages: tuple[str, ...]
    epoch: int

    def name(self, architecture: str) -> str:
        """The built image's name, which changes with whatever is built into it."""
        pins = json.dumps([self.suite, self.packages, self.epoch]).encode()
        return f"sealrun-base:{self.suite}-{architecture}-{key_of(pins, _script().read_bytes())}"


def read_recipe() -> Recipe:
    return Recipe.model_validate(tomllib.loads((bundled.folder("images") / "base/image.toml").read_text()))


def build(engine: Engine, recipe: Recipe, mirror: str, archive: Path, say: Say) -> None:
    """Write an archive that the engine can load. The caller holds its lock."""
    if not debian.can_fetch():
        raise NotReadyError(
            "The base image was not pulled, and building it needs a Debian or Ubuntu host (apt-get and "
            "dpkg-deb). Set SEALRUN_BASE_IMAGE to an image that this engine has or can pull, with "
            f"{', '.join(recipe.programs)}."
        )
    with staging(archive) as work:
        say(f"Downloading Debian {recipe.suite}'s packages for the base image")
        apt = debian.debian_apt(work, mirror, recipe.suite, engine.architecture)
        downloads = apt.download(["?essential", "mmdebstrap", *recipe.packages])
        packages = debian.make_repository(downloads, work / "packages", recipe.suite)
        say("Building the base image (once; it takes a minute or two)")
        builder = f"sealrun-builder:{secrets.token_hex(8)}"
        unpack_packages(packages, work / "builder-layer.tar")
        write_archive(work / "builder-layer.tar", builder, engine.architecture, 0, work / "builder.tar")
        try:
            if complaint := engine.load(work / "builder.tar"):
                raise NotReadyError(
                    f"Docker could not load the image builder ({complaint}). Is its disk full?"
                )
            exchange_markers(engine, builder, {"SEALRUN_CACHE": archive.parents[1]})
            layer = _bootstrap(engine, builder, recipe, work)
        finally:
            engine.remove_image(builder)
        name = recipe.name(engine.architecture)
        write_archive(layer, name, engine.architecture, recipe.epoch, work / "image.tar")
        publish(work / "image.tar", archive)


def _script() -> Path:
    return bundled.folder("images") / "base/build.sh"


def unpack_packages(packages: Sequence[Path], layer: Path) -> None:
    """One tar of all the packages' files. mmdebstrap runs without their set-up scripts."""

    def decompress(package: Path) -> Path:
        files = layer.with_name(package.stem + ".tar")
        with files.open("wb") as file:
            if subprocess.run(["dpkg-deb", "--fsys-tarfile", package], stdout=file).returncode:
                raise OSError(f"dpkg-deb could not unpack {package}")
        return files

    seen = set()
    with ThreadPoolExecutor(os.cpu_count()) as pool, tarfile.open(layer, "w") as merged:
        for files in pool.map(decompress, packages):
            with tarfile.open(files) as tar:
                for member in tar:
                    if not member.name.startswith(_UNUSED) and member.name not in seen:
                        seen.add(member.name)
                        merged.addfile(member, tar.extractfile(member) if member.isfile() else None)
            files.unlink()


def _bootstrap(engine: Engine, builder: str, recipe: Recipe, work: Path) -> Path:
    out = work / "out"
    out.mkdir()
    shutil.copyfile(_script(), out / "build.sh")
    container = Container(
        builder,
        ("sh", "/out/build.sh", recipe.suite, ",".join(recipe.packages)),
        env={"SOURCE_DATE_EPOCH": str(recipe.epoch)},
        mounts=(Mount(work / "packages", "/packages"), Mount(out, "/out", writable=True)),
        tmpfs={"/tmp": "exec,dev,suid,mode=1777,size=2g"},
        capabilities=_CAPABILITIES,
        writable_root=True,
    )
    succeeded, log = engine.run(container, _BUILD_SECONDS)
    if not succeeded:
        raise NotReadyError(
            f"Building the base image failed:\n{log}\n"
            "Run again, or set SEALRUN_BASE_IMAGE to an image that this engine has or can pull."
        )
    return out / "layer.tar"
