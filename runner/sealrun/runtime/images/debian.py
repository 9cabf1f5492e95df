"""Fetches Debian's packages with the host's apt, in a private state: no root, and nothing is installed."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sealrun.base.records import hex_of
from sealrun.errors import NotReadyError
from sealrun.runtime.cache import file_digest

_KEYRING = Path("usr/share/keyrings/debian-archive-keyring.gpg")
# The host's settings still apply, for their proxies. Its hooks would act on the host, so they are cleared.
_CONFIG = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
#clear APT::Architectures;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::CNF;
APT::Install-Recommends "false";
APT::Install-Suggests "false";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
Debug::NoLocking "true";
"""


def can_fetch() -> bool:
    return all(shutil.which(program) for program in ("apt-get", "dpkg-deb"))


def run(*argv: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(
        argv,
        cwd=cwd,
        env=os.environ | {"LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise NotReadyError(
            f"{argv[0]} could not get Debian's packages:\n{done.stderr.strip()[-1500:]}\n"
            "Check the network and free space, or set SEALRUN_DEBIAN_MIRROR to a mirror that you can reach."
        )
    return done.stdout


class Source(NamedTuple):
    """A line of apt's sources, with the keys that sign it and the architecture to fetch."""

    line: str
    keyring: Path
    architecture: str


class Apt:
    """An apt that has nothing installed, and keeps all its files in one folder."""

    def __init__(self, folder: Path, source: Source | None = None) -> None:
        """Without a `source` it reads the host's own sources."""
        self.folder = folder = folder.absolute()
        for name in ("lists/partial", "archives/partial", "keys", "none"):
            (folder / name).mkdir(parents=True)
        (folder / "status").touch()
        (folder / "apt.conf").write_text(_CONFIG)
        options: dict[str, str | Path] = {
            "Dir::State": folder,
            "Dir::State::Lists": folder / "lists",
            "Dir::State::status": folder / "status",
            "Dir::Cache": folder,
            "Dir::Cache::Archives": folder / "archives",
            "Dir::Cache::pkgcache": folder / "packages.bin",
            "Dir::Log": folder,
            "Dir::Etc::Preferences": folder / "none/none",
            "Dir::Etc::PreferencesParts": folder / "none",
        }
        if source:
            (folder / "sources.list").write_text(source.line + "\n")
            # Not `signed-by`, which cannot take a path with a space in it.
            shutil.copyfile(source.keyring, folder / "keys/source.gpg")
            options["Dir::Etc::TrustedParts"] = folder / "keys"
            options["Dir::Etc::Trusted"] = folder / "none/none.gpg"
            options["Dir::Etc::SourceList"] = folder / "sources.list"
            options["Dir::Etc::SourceParts"] = folder / "none"
            # Otherwise a mirror that does not answer is only a warning.
            options["APT::Update::Error-Mode"] = "any"
            options["APT::Architecture"] = source.architecture
        self._command = ["apt-get", "-qy", "-c", str(folder / "apt.conf")]
        for key, value in options.items():
            self._command += ["-o", f"{key}={value}"]
        run(*self._command, "update")

    def download(self, packages: Sequence[str]) -> list[Path]:
        """These packages and all that they depend on."""
        run(*self._command, "install", "--download-only", *packages)
        return sorted((self.folder / "archives").glob("*.deb"))

    def unpack(self, package: str) -> Path:
        """The folder that holds one package's files, without its dependencies."""
        folder = self.folder / package
        folder.mkdir()
        run(*self._command, "download", package, cwd=folder)
        run("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "files")
        return folder / "files"


def debian_apt(folder: Path, mirror: str, suite: str, architecture: str) -> Apt:
    """An apt for one Debian suite, checked against Debian's keys."""
    keyring = Path("/") / _KEYRING
    if not keyring.exists():
        # Ubuntu does not install Debian's keys, but offers them under its own signature.
        keyring = Apt(folder / "host").unpack("debian-archive-keyring") / _KEYRING
    return Apt(folder / "debian", Source(f"deb {mirror} {suite} main", keyring, architecture))


def make_repository(packages: Sequence[Path], folder: Path, suite: str) -> list[Path]:
    """Move the packages into a flat repository that any user can read."""
    folder.mkdir()
    moved = [package.rename(folder / f"{number:04}.deb") for number, package in enumerate(packages)]
    index = folder / "Packages"
    stanzas = (
        f"{run('dpkg-deb', '--field', package).rstrip()}\nFilename: ./{package.name}\n"
        f"Size: {package.stat().st_size}\nSHA256: {hex_of(file_digest(package))}\n\n"
        for package in moved
    )
    index.write_text("".join(stanzas), encoding="utf-8")
    (folder / "Release").write_text(
        f"Suite: {suite}\nCodename: {suite}\nDate: Thu, 01 Jan 1970 00:00:01 UTC\n"
        f"SHA256:\n {hex_of(file_digest(index))} {index.stat().st_size} Packages\n"
    )
    for path in (folder, *folder.iterdir()):
        path.chmod(0o755)
    return moved
