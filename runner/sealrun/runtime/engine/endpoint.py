"""Where the `docker` command would look for its engine, and what to do if none answers there."""

import hashlib
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from sealrun.errors import NoEngineError

_DEFAULT_URL = "unix:///var/run/docker.sock"
_GET_ONE = (
    "To get an engine, install Docker Engine (https://docs.docker.com/engine/install/) or, on macOS and "
    "Windows, Docker Desktop (https://docs.docker.com/desktop/)."
)


class Tls(NamedTuple):
    """The certificates for an engine that is reached over TLS."""

    # It holds ca.pem, or cert.pem and key.pem, or all three.
    folder: Path
    verify: bool


class Endpoint(NamedTuple):
    """An engine's address, and the setting that chose it."""

    url: str
    # What chose this address, and how to take that choice back. Both are empty for the default.
    origin: str = ""
    undo: str = ""
    tls: Tls | None = None

    def __str__(self) -> str:
        return f"{self.url}, from {self.origin}" if self.origin else self.url

    def unreachable(self, reason: str) -> NoEngineError:
        return NoEngineError(f"No container engine answers at {self} ({reason}). {self._remedy(reason)}")

    def _remedy(self, reason: str) -> str:
        if "Permission denied" in reason and self.url.startswith("unix://"):
            return "Add yourself to the docker group (sudo usermod -aG docker $USER), and log in again."
        if self.origin:
            return f"Start that engine, or {self.undo}. {_GET_ONE}"
        start = "open Docker Desktop" if sys.platform == "darwin" else "sudo systemctl start docker"
        return f"If Docker is installed, start it ({start}). {_GET_ONE}"


def find_endpoint() -> Endpoint:
    """The address that the `docker` command would use.

    docker-py's own search loses every context unless config.json exists, so it is not used.
    """
    config = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"))
    if url := os.environ.get("DOCKER_HOST"):
        verify = bool(os.environ.get("DOCKER_TLS_VERIFY"))
        has_tls = url.startswith("tcp://") and (verify or os.environ.get("DOCKER_TLS"))
        tls = Tls(Path(os.environ.get("DOCKER_CERT_PATH") or config), verify) if has_tls else None
        return Endpoint(url, "DOCKER_HOST", "correct or unset DOCKER_HOST", tls)
    if name := os.environ.get("DOCKER_CONTEXT"):
        return _context(config, name, "correct or unset DOCKER_CONTEXT")
    return _context(config, _current_context(config), "choose another with `docker context use NAME`")


def _current_context(config: Path) -> str:
    try:
        return str(json.loads((config / "config.json").read_bytes()).get("currentContext") or "default")
    except (OSError, ValueError, AttributeError):
        # `docker`, too, goes on with its default.
        return "default"


def _context(config: Path, name: str, undo: str) -> Endpoint:
    if name == "default":
        return Endpoint(_DEFAULT_URL)
    key = hashlib.sha256(os.fsencode(name)).hexdigest()
    meta = config / "contexts/meta" / key / "meta.json"
    try:
        entry = json.loads(meta.read_bytes())["Endpoints"]["docker"]
        url, verify = str(entry["Host"]), not entry.get("SkipTLSVerify")
    except (OSError, ValueError, LookupError, TypeError) as error:
        fault = "does not exist" if isinstance(error, FileNotFoundError) else f"cannot be read from {meta}"
        raise NoEngineError(
            f"The Docker context {name} {fault}. See `docker context ls`, and {undo}."
        ) from None
    certificates = config / "contexts/tls" / key / "docker"
    has_tls = url.startswith("tcp://") and (certificates.is_dir() or not verify)
    return Endpoint(url, f"the Docker context {name}", undo, Tls(certificates, verify) if has_tls else None)
