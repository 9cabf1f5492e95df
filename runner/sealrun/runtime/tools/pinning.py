"""Fetches, checks and caches the agent CLIs. Its adapter's `package` says where each comes from."""

import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from sealrun.base.records import Digest, decode, digest_of, encode, hex_of
from sealrun.base.settings import Settings
from sealrun.errors import EvidenceError, InputError, NotReadyError
from sealrun.runtime.cache import Say, file_digest, key_of, locked, publish, publish_bytes, staging
from sealrun.runtime.probe import open_probe
from sealrun.runtime.sandbox import TOOL_FOLDER, Sandbox
from sealrun.runtime.tools.archives import Layout, unpack
from sealrun.runtime.tools.sources import Build, declared_build, makers_build, parse_version, pinned_build
from sealrun.study.actor_kinds import Package, package_of
from sealrun.study.frozen.pins import ImagePin, ToolPin
from sealrun.study.manifest.actor import Source

# Digests of the files that this process has hashed, by all that a write would change.
_hashed: dict[tuple[Path, int, int, int], Digest] = {}
_log = logging.getLogger(__name__)


def pin_tool(
    sandbox: Sandbox,
    settings: Settings,
    cli: str,
    version: str,
    image: ImagePin,
    say: Say,
    *,
    source: Source | None = None,
    study: Path | None = None,
) -> ToolPin:
    """Obtain this exact version, and see that it runs in the image and is what it should be."""
    package, architecture = package_of(cli), image.architecture
    wanted = parse_version(version)
    if wanted is None:
        raise InputError(f"{version!r} is not an exact version of {cli}. Write one such as 1.2.3.")
    name = key_of(encode(source)) if source else wanted
    remembered = settings.cache / "tools" / f"{cli}-{name}-{architecture}.json"
    with locked(remembered, say):
        pin = _recall(remembered)
        if pin is None:
            build = (
                declared_build(settings, source, architecture, study)
                if source
                else makers_build(settings, cli, wanted, architecture, say)
            )
            folder = _entry(settings, cli, build.digest, source)
            with locked(folder, say):
                binary = _fetch(cli, source, build, folder, say)
                pin = ToolPin(
                    cli=cli,
                    version=version,
                    architecture=architecture,
                    package=build.package,
                    package_version=build.package_version,
                    filename=build.filename,
                    package_digest=build.digest,
                    binary=binary,
                    binary_digest=_digest(folder / binary),
                    folder_digest=_folder_digest(folder),
                    source=source,
                )
            publish_bytes(encode(pin), remembered)
    pin = pin.model_copy(update={"version": version})
    _check_version(sandbox, package, pin, tool_folder(settings, pin, say, study), image)
    return pin


def tool_folder(settings: Settings, pin: ToolPin, say: Say, study: Path | None = None) -> Path:
    """The CLI's folder, as it was pinned: from the cache, or else fetched again by its digest."""
    folder = _entry(settings, pin.cli, pin.package_digest, pin.source)
    _log.info("Obtaining %s %s in %s", pin.cli, pin.version, folder)
    with locked(folder, say):
        if _holds(folder, pin):
            return folder
        if folder.exists():
            say(f"The cached {pin.cli} {pin.version} was changed after its download, and will be replaced")
        _fetch(pin.cli, pin.source, pinned_build(settings, pin, study), folder, say)
        if not _holds(folder, pin):
            raise NotReadyError(
                f"{pin.filename} does not hold the files that were pinned for {pin.cli} {pin.version}. "
                f"Delete {folder.parent} and start a new run."
            )
    return folder


def _entry(settings: Settings, cli: str, package_digest: Digest, source: Source | None) -> Path:
    # What is unpacked from a source depends on where its executable is looked for.
    layout = f"-{key_of(cli.encode(), (source.binary or '').encode())}" if source else ""
    return settings.cache / "tools" / f"{hex_of(package_digest)}{layout}"


def _recall(path: Path) -> ToolPin | None:
    with suppress(FileNotFoundError, EvidenceError):
        return decode(ToolPin, path.read_bytes(), str(path))
    return None


def _fetch(cli: str, source: Source | None, build: Build, folder: Path, say: Say) -> str:
    """Returns the executable's path in `folder`."""
    package = package_of(cli)
    with staging(folder) as work:
        archive, files = work / "archive", work / "files"
        build.copy_to(archive, say)
        usual = Layout(package.folder, package.binary)
        layout = unpack(archive, build.filename, usual, source.binary if source else None, files)
        # Another run may have this folder mounted.
        if not folder.is_dir() or _folder_digest(folder) != _folder_digest(files):
            publish(files, folder)
    return layout.binary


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


def _check_version(sandbox: Sandbox, package: Package, pin: ToolPin, folder: Path, image: ImagePin) -> None:
    argv = (f"{TOOL_FOLDER}/{pin.binary}", *package.version_arguments)
    with open_probe(sandbox) as probe:
        process, stdout, stderr = probe.run(image.id, argv, folder)
    status = process.status
    if status is None or status.exit_code != 0:
        reason = process.engine_error or (status and status.start_error) or stderr.strip()[-500:]
        raise NotReadyError(
            f"{pin.cli} {pin.version} does not run in the image {image.reference} ({reason or 'no output'}). "
            "Use an image with glibc, such as one based on Debian or Ubuntu and not on Alpine, and a "
            "SEALRUN_CACHE on a file system that allows executables."
        )
    match = re.search(package.version_pattern, stdout, re.MULTILINE)
    reported = match[1] if match else repr(stdout.strip()[:200])
    if parse_version(reported) != parse_version(pin.version):
        raise NotReadyError(
            f"The study asks for {pin.cli} {pin.version}, but the CLI in {pin.filename} reports {reported}. "
            f"Choose another version, or check {'`source`' if pin.source else 'SEALRUN_PACKAGE_INDEX'}."
        )
