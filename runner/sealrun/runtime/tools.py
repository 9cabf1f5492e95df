"""Fetches, checks and caches the agent CLIs. images/<cli>/tool.toml says where each comes from."""

import bisect
import os
import re
import shutil
import tomllib
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from packaging.version import InvalidVersion, Version

from sealrun import bundled
from sealrun.errors import EvidenceError, InputError, NotReadyError
from sealrun.records import Digest, Record, decode, digest_of, encode, hex_of
from sealrun.runtime.cache import Say, file_digest, locked, publish, publish_bytes, staging
from sealrun.runtime.package_index import Wheel, download, linux_wheels
from sealrun.runtime.sandbox import TOOL_FOLDER, Sandbox
from sealrun.settings import Settings
from sealrun.study.pins import ImagePin, ToolPin

# Digests of the files that this process has hashed, by all that a write would change.
_hashed: dict[tuple[Path, int, int, int], Digest] = {}


class ToolRecipe(Record):
    package: str
    # The folder in the wheel that is mounted, and the executable in that folder.
    folder: str
    binary: str
    version_arguments: tuple[str, ...]
    # Its one group is the version.
    version_pattern: str


def pin_tool(
    sandbox: Sandbox, settings: Settings, cli: str, version: str, image: ImagePin, say: Say
) -> ToolPin:
    """Obtain this exact version, and see that it runs in the image and is what it should be."""
    recipe = _recipe(cli)
    wanted = parse_version(version)
    if wanted is None:
        raise InputError(f"{version!r} is not an exact version of {cli}. Write one such as 1.2.3.")
    remembered = settings.cache / "tools" / f"{cli}-{wanted}-{image.architecture}.json"
    with locked(remembered, say):
        pin = _recall(remembered)
        if pin is None:
            wheel = _find_wheel(settings, recipe, cli, wanted, image.architecture)
            pin = _first_fetch(settings, recipe, cli, wheel, image.architecture, say)
            publish_bytes(encode(pin), remembered)
    pin = pin.model_copy(update={"version": version})
    _check_version(sandbox, recipe, pin, tool_folder(settings, pin, say), image)
    return pin


def tool_folder(settings: Settings, pin: ToolPin, say: Say) -> Path:
    """The CLI's folder, as it was pinned: from the cache, or else fetched again by its digest."""
    folder = _entry(settings, pin.package_digest)
    with locked(folder, say):
        if _holds(folder, pin):
            return folder
        if folder.exists():
            say(f"The cached {pin.cli} {pin.version} was changed after its download, and will be replaced")
        recipe = _recipe(pin.cli)
        wheels = linux_wheels(settings.package_index, recipe.package, pin.architecture)
        wheel = next((wheel for wheel in wheels if wheel.digest == pin.package_digest), None)
        if wheel is None:
            raise NotReadyError(
                f"The package index has no {pin.filename} with the digest {pin.package_digest}. Set "
                f"SEALRUN_PACKAGE_INDEX to one that has, or delete {folder.parent} and start a new run."
            )
        _fetch(recipe, wheel, folder, say)
        if not _holds(folder, pin):
            raise NotReadyError(
                f"{pin.filename} does not hold the files that were pinned for {pin.cli} {pin.version}. "
                f"Delete {folder.parent} and start a new run."
            )
    return folder


def parse_version(text: str) -> Version | None:
    """A CLI's version as Python's packages spell it: 0.162.0-alpha.17.2 is 0.162.0a17.post2."""
    try:
        return Version(re.sub(r"(-(?:alpha|beta|rc)\.\d+)\.(\d+)$", r"\1.post\2", text))
    except InvalidVersion:
        return None


def spell_version(version: Version) -> str:
    if not version.pre or version.is_devrelease:
        return str(version)
    stage = {"a": "alpha", "b": "beta", "rc": "rc"}[version.pre[0]]
    patch = "" if version.post is None else f".{version.post}"
    return f"{version.base_version}-{stage}.{version.pre[1]}{patch}"


def _recipe(cli: str) -> ToolRecipe:
    known = {path.parent.name: path for path in bundled.folder("images").glob("*/tool.toml")}
    if cli not in known:
        raise InputError(f"This sealrun cannot fetch the CLI {cli!r}. It knows: {', '.join(sorted(known))}.")
    return ToolRecipe.model_validate(tomllib.loads(known[cli].read_text()))


def _entry(settings: Settings, package_digest: Digest) -> Path:
    return settings.cache / "tools" / hex_of(package_digest)


def _recall(path: Path) -> ToolPin | None:
    with suppress(FileNotFoundError, EvidenceError):
        return decode(ToolPin, path.read_bytes(), str(path))
    return None


def _find_wheel(
    settings: Settings, recipe: ToolRecipe, cli: str, wanted: Version, architecture: str
) -> Wheel:
    wheels = linux_wheels(settings.package_index, recipe.package, architecture)
    for wheel in wheels:
        if wheel.version == wanted:
            return wheel
    if not wheels:
        raise NotReadyError(
            f"The package index lists no {recipe.package} for {architecture} Linux. "
            "Check SEALRUN_PACKAGE_INDEX, or use an x86-64 or Arm engine."
        )
    versions = sorted({wheel.version for wheel in wheels})
    place = bisect.bisect(versions, wanted)
    near = ", ".join(spell_version(version) for version in versions[max(0, place - 3) : place + 3])
    raise InputError(
        f"{cli} {spell_version(wanted)} is not published as {recipe.package} for {architecture}. "
        f"Set the actor's version to one that is; the nearest are {near}."
    )


def _first_fetch(
    settings: Settings, recipe: ToolRecipe, cli: str, wheel: Wheel, architecture: str, say: Say
) -> ToolPin:
    folder = _entry(settings, wheel.digest)
    with locked(folder, say):
        _fetch(recipe, wheel, folder, say)
        return ToolPin(
            cli=cli,
            version=spell_version(wheel.version),
            architecture=architecture,
            package=recipe.package,
            package_version=str(wheel.version),
            filename=wheel.filename,
            package_digest=wheel.digest,
            binary=recipe.binary,
            binary_digest=_digest(folder / recipe.binary),
            folder_digest=_folder_digest(folder),
        )


def _fetch(recipe: ToolRecipe, wheel: Wheel, folder: Path, say: Say) -> None:
    say(f"Downloading {wheel.filename}")
    with staging(folder) as work:
        download(wheel, work / "wheel")
        files = work / "files"
        try:
            _unpack(work / "wheel", recipe.folder, files)
            if not (files / recipe.binary).is_file():
                raise zipfile.BadZipFile(f"it has no {recipe.folder}/{recipe.binary}")
        except (zipfile.BadZipFile, zlib.error) as error:
            raise NotReadyError(f"Cannot use {wheel.filename} ({error}). Choose another version.") from None
        (files / recipe.binary).chmod(0o755)
        publish(files, folder)


def _unpack(wheel: Path, inner: str, target: Path) -> None:
    """Plain files only, readable by the actor's uid whatever this user's umask is."""
    target.mkdir()
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            name = PurePosixPath(member.filename)
            if member.is_dir() or not name.is_relative_to(inner):
                continue
            if ".." in name.parts:
                raise zipfile.BadZipFile(f"{name} lies outside its folder")
            path = target / name.relative_to(inner)
            path.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, path.open("wb") as file:
                shutil.copyfileobj(source, file, 1 << 20)
            path.chmod(0o755 if member.external_attr >> 16 & 0o111 else 0o644)
    for path in (target, *target.rglob("*")):
        if path.is_dir():
            path.chmod(0o755)


def _holds(folder: Path, pin: ToolPin) -> bool:
    binary = folder / pin.binary
    if binary not in folder.rglob("*") or not binary.is_file() or _digest(binary) != pin.binary_digest:
        return False
    return pin.folder_digest is None or pin.folder_digest == _folder_digest(folder)


def _folder_digest(folder: Path) -> Digest:
    lines = []
    for path in folder.rglob("*"):
        content = _digest(path) if path.is_file() and not path.is_symlink() else "-"
        # Without the setgid bit, which a folder inherits from where the cache lies.
        mode = path.lstat().st_mode & ~0o2000
        lines.append(os.fsencode(f"{path.relative_to(folder)}\0{mode:o} {content}\n"))
    return digest_of(b"".join(sorted(lines)))


def _digest(path: Path) -> Digest:
    status = path.stat()
    key = (path, status.st_ino, status.st_size, status.st_ctime_ns)
    if key not in _hashed:
        _hashed[key] = file_digest(path)
    return _hashed[key]


def _check_version(sandbox: Sandbox, recipe: ToolRecipe, pin: ToolPin, folder: Path, image: ImagePin) -> None:
    argv = (f"{TOOL_FOLDER}/{pin.binary}", *recipe.version_arguments)
    process, stdout, stderr = sandbox.probe(image.id, argv, folder)
    status = process.status
    if status is None or status.exit_code != 0:
        reason = process.engine_error or (status and status.start_error) or stderr.strip()[-500:]
        raise NotReadyError(
            f"{pin.cli} {pin.version} does not run in the image {image.reference} ({reason or 'no output'}). "
            "Use an image with glibc, and a SEALRUN_CACHE on a file system that allows executables."
        )
    match = re.search(recipe.version_pattern, stdout, re.MULTILINE)
    reported = match[1] if match else repr(stdout.strip()[:200])
    if parse_version(reported) != parse_version(pin.version):
        raise NotReadyError(
            f"The study asks for {pin.cli} {pin.version}, but the CLI in {pin.filename} reports {reported}. "
            "Choose another version, or check SEALRUN_PACKAGE_INDEX."
        )
