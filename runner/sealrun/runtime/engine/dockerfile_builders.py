"""Chooses between BuildKit and the engine's own builder, and refuses what that one would misread."""

import os
import subprocess
from collections import deque
from pathlib import Path
from typing import Literal, NamedTuple

from sealrun.errors import NotReadyError, SetupError
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.engine.dockerfile_features import HERE_DOCUMENT, buildkit_features, names_frontend
from sealrun.runtime.engine.remedies import enable_emulation, remedy_for

# The first versions whose own parsers know here-documents.
_DOCKER_WITH_HERE_DOCUMENTS = (23, 0)
_PODMAN_WITH_HERE_DOCUMENTS = (4, 8)
_LOG_LINES = 40
_LOG_CHARACTERS = 4000


class Builder(NamedTuple):
    """What builds Dockerfiles on an engine."""

    name: str
    is_buildkit: bool
    # What it would misread, and how to get a builder that would not.
    lacks: Literal["here-documents", "BuildKit's features"] | None = None
    remedy: str = ""


def find_builder(engine: Engine) -> Builder:
    """The builder that `docker build` would use on this engine."""
    # BuildKit and Podman know the flags and platform arguments, or stop at one that they do not know.
    if engine.is_podman:
        podman = Builder(f"the builder of {engine.description}", False)
        if engine.version < _PODMAN_WITH_HERE_DOCUMENTS:
            return podman._replace(lacks="here-documents", remedy="Use Podman 4.8 or newer")
        return podman
    if remedy := _buildkit_remedy():
        return Builder("Docker's classic builder", False, "BuildKit's features", remedy)
    if engine.version < _DOCKER_WITH_HERE_DOCUMENTS:
        remedy = "Use Docker 23 or newer, or make `# syntax=docker/dockerfile:1` the Dockerfile's first line"
        return Builder(f"the BuildKit of {engine.description}", True, "here-documents", remedy)
    return Builder("BuildKit", True)


def build_dockerfile(engine: Engine, context: Path, dockerfile: Path, label: str, name: str) -> None:
    """Build the image `name`. `label` is the user's name for the Dockerfile.

    Raises NotReadyError if the build fails, or if the builder would not do what the Dockerfile says.
    """
    builder = find_builder(engine)
    require_understood(builder, dockerfile.read_text("utf-8", errors="replace"), label)
    log = (_run_buildkit if builder.is_buildkit else engine.build)(context, dockerfile, name)
    if log is not None:
        # Only the builder's last words: what a step printed, such as a download's 429, is not about a pull.
        remedy = remedy_for(log.rpartition("\n")[2]) or _remedy_for_step(log)
        raise SetupError(f"Building {label} failed:\n{log}\n{remedy}")


def require_understood(builder: Builder, text: str, label: str) -> None:
    """Raises NotReadyError, with each name and line, if the builder would misread this Dockerfile."""
    if builder.lacks is None or (builder.is_buildkit and names_frontend(text)):
        return
    features = buildkit_features(text)
    if builder.lacks == "here-documents":
        features = [each for each in features if each.name == HERE_DOCUMENT]
    if features:
        listed = ", ".join(f"{each.name} (line {each.line})" for each in features)
        raise NotReadyError(
            f"{label} uses what {builder.name} does not understand: {listed}. {builder.remedy}. "
            "Or build the image with a current BuildKit yourself, and name it with `image`."
        )


def _buildkit_remedy() -> str | None:
    """None if BuildKit can be used."""
    if os.environ.get("DOCKER_BUILDKIT", "").lower() in ("0", "f", "false"):
        return "Unset DOCKER_BUILDKIT, which turns BuildKit off"
    try:
        subprocess.run(
            ["docker", "buildx", "version"], stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return "For BuildKit, install `docker buildx` (the package docker-buildx-plugin, or docker-buildx)"
    return None


def _remedy_for_step(log: str) -> str:
    if "exec format error" not in log:
        return "Mend it, and run again."
    return f"A step may be for another architecture. Use an image for this one. {enable_emulation('another')}"


def _run_buildkit(context: Path, dockerfile: Path, name: str) -> str | None:
    """Returns the end of the log if the build fails. `docker` finds the engine as sealrun does."""
    # `--load` is for a user whose chosen builder is not the engine's own.
    command = ["docker", "build", "--load", "--progress=plain", "--tag", name]
    # An attestation would give every build a new id, and put details of this machine in a carried image.
    env = os.environ | {"DOCKER_BUILDKIT": "1", "BUILDX_NO_DEFAULT_ATTESTATIONS": "1"}
    with subprocess.Popen(
        [*command, "--file", dockerfile.absolute(), context.absolute()],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        try:
            lines = deque(process.stdout or (), _LOG_LINES)
        except BaseException:
            process.terminate()
            raise
    if process.returncode == 0:
        return None
    # Docker Desktop ends with a link, which would hide the error from `remedy_for`.
    log = "".join(line for line in lines if not line.startswith("View build details"))
    return log[-_LOG_CHARACTERS:].strip()
