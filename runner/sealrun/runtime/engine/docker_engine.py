"""The container engine, behind one small interface. Only this module and `logins` import docker."""

import io
import json
import os
import re
import secrets
import socket
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import docker
from docker.credentials.errors import StoreError
from docker.errors import APIError, DockerException, NotFound
from docker.tls import TLSConfig
from docker.utils import tar
from urllib3.exceptions import HTTPError, ReadTimeoutError

from sealrun.base.records import Digest
from sealrun.errors import NoEngineError, NotReadyError
from sealrun.evidence.image_archives import fingerprint_of
from sealrun.runtime.engine.container import Container
from sealrun.runtime.engine.endpoint import Endpoint, Tls, find_endpoint
from sealrun.runtime.engine.logins import Logins

_THREADS = 256
_REQUEST_SECONDS = 300
_GREETING_SECONDS = 30
_LOCAL_URL = "http+docker://localhost"
_DOCKERFILE = ".sealrun.dockerfile"
# The errors of `requests` are OSErrors.
_FAILURES = (DockerException, OSError, HTTPError)


class Image(NamedTuple):
    """An image that the engine has."""

    id: Digest
    # Unlike the id, the same on every image store.
    fingerprint: Digest
    architecture: str
    env: dict[str, str]
    # Its names in registries, each with its digest there.
    references: tuple[str, ...]
    # As its USER instruction gives it: a name or a number, with or without a group. Empty for root.
    user: str = ""
    workdir: str = "/"
    entrypoint: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    volumes: tuple[str, ...] = ()


class State(NamedTuple):
    """Whether a container is running, and how it ended."""

    running: bool
    exit_code: int
    out_of_memory: bool
    error: str | None


class Engine:
    """The one interface to images and containers, for Docker and Podman.

    It is thread-safe. Every method raises NotReadyError if the engine does not answer.
    """

    def __init__(self, api: docker.APIClient, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._api = api
        version = api.version()
        self.architecture: str = version["Arch"]
        self.is_podman = any("Podman" in part.get("Name", "") for part in version.get("Components") or ())
        self.description = f"{'Podman' if self.is_podman else 'Docker'} {version['Version']}"
        self.version = tuple(map(int, re.findall(r"[0-9]+", version["Version"])[:2]))
        # The other architectures whose programs it was seen to run.
        self.emulated: set[str] = set()
        self._local_ids: dict[Digest, Digest] = {}
        self._fingerprints: dict[tuple[Digest, str], Digest] = {}
        # By id, where the engine would choose another of that id's architectures.
        self._architectures: dict[str, str] = {}

    @classmethod
    def connect(cls) -> Self:
        """The engine that the `docker` command would use. Raises NoEngineError if none answers."""
        endpoint = find_endpoint()
        if endpoint.url.startswith("ssh://"):
            raise NoEngineError(
                f"The engine at {endpoint} is on another machine, so it cannot mount this one's folders. "
                f"Run sealrun on that machine, or {endpoint.undo}."
            )
        try:
            _try_socket(endpoint.url)
            api = docker.APIClient(
                endpoint.url,
                tls=_tls_config(endpoint.tls) if endpoint.tls else False,
                timeout=_GREETING_SECONDS,
                max_pool_size=_THREADS,
            )
            # As for the `docker` command, no proxy lies between us and a local engine.
            api.trust_env = not api.base_url.startswith("http+docker://")
            api.timeout = _REQUEST_SECONDS
            _share_connections(api)
            return cls(api, endpoint)
        except (*_FAILURES, ValueError) as error:
            raise endpoint.unreachable(_reason(error)) from None

    def close(self) -> None:
        self._api.close()

    def protections(self) -> set[str]:
        """The names of the engine's security options, such as "rootless" and "selinux"."""
        with _as_not_ready("describe itself"):
            info = self._api.info()
        named = {each.partition(",")[0].removeprefix("name=") for each in info.get("SecurityOptions") or ()}
        # Podman 4.3 says so only in a field of its own.
        return named | {"rootless"} if info.get("Rootless") else named

    @cached_property
    def keeps_uid(self) -> bool:
        """Rootless Podman can leave its user's uid unshifted in a container. Rootless Docker cannot."""
        return self.is_podman and "rootless" in self.protections()

    def image(self, name: str, architecture: str | None = None) -> Image | None:
        """Find an image by name or id. With the containerd store, one id can cover several architectures."""
        architecture = architecture or self._architectures.get(name)
        found = self._inspect(name)
        if found and architecture and found.architecture != architecture:
            found = self._inspect(name, architecture)
        return found if found and architecture in (None, found.architecture) else None

    def _inspect(self, name: str, architecture: str | None = None) -> Image | None:
        with _as_not_ready(f"inspect the image {name}"):
            try:
                found = self._get_image(name, "json", architecture).json()
            except NotFound:
                return None
        settings, layers = found.get("Config") or {}, (found.get("RootFS") or {}).get("Layers") or ()
        env = {key: value for key, _, value in (entry.partition("=") for entry in settings.get("Env") or [])}
        fingerprint = fingerprint_of(found["Architecture"], layers, settings)
        references = tuple(found.get("RepoDigests") or ())
        return Image(
            found["Id"],
            fingerprint,
            found["Architecture"],
            env,
            references,
            user=settings.get("User") or "",
            workdir=settings.get("WorkingDir") or "/",
            entrypoint=tuple(settings.get("Entrypoint") or ()),
            command=tuple(settings.get("Cmd") or ()),
            volumes=tuple(settings.get("Volumes") or ()),
        )

    def _get_image(self, name: str, part: str, architecture: str | None) -> Any:
        """docker-py cannot name a platform here. An engine from before that parameter ignores it."""
        api: Any = self._api
        platform = json.dumps({"os": "linux", "architecture": architecture}) if architecture else None
        response = api._get(
            api._url("/images/{0}/{1}", name, part), params={"platform": platform}, stream=True
        )
        api._raise_for_status(response)
        return response

    def image_with(self, fingerprint: Digest, architecture: str) -> Image | None:
        """Find the image with this fingerprint, named or not. Each image is inspected only once."""
        with _as_not_ready("list images"):
            ids = list(map(str, self._api.images(quiet=True)))
        for id in ids:
            if (id, architecture) not in self._fingerprints and (image := self.image(id, architecture)):
                self._fingerprints[id, architecture] = image.fingerprint
            if self._fingerprints.get((id, architecture)) == fingerprint:
                return self.image(id, architecture)
        return None

    def use_for(self, frozen_id: Digest, image: Image) -> None:
        """Note that this image is the one that a freeze knows by `frozen_id`."""
        self._local_ids[frozen_id] = image.id
        if architecture := self._architecture_to_name(image):
            self._architectures[image.id] = architecture

    def local_id(self, frozen_id: Digest) -> Digest:
        """This engine's id for an image of a freeze."""
        return self._local_ids.get(frozen_id, frozen_id)

    def _architecture_to_name(self, image: Image) -> str | None:
        """The image's architecture, if its id alone would give another."""
        usual = None if image.architecture == self.architecture else self._inspect(image.id)
        return image.architecture if usual and usual.architecture != image.architecture else None

    def pull(self, name: str, architecture: str | None = None) -> str | None:
        """Pull an image, by default for the engine's architecture. Returns the error message if it fails."""
        platform = None if architecture in (None, self.architecture) else f"linux/{architecture}"
        try:
            self._read_logins()
            events = list(self._api.pull(name, stream=True, decode=True, platform=platform))
        except _FAILURES as error:
            return _reason(error)
        return next((str(event["error"]) for event in events if "error" in event), None)

    def _read_logins(self) -> None:
        self._api._auth_configs = Logins()  # type: ignore[attr-defined]

    def load(self, archive: Path) -> str | None:
        """Load an image's archive. Returns the error message if it fails."""
        with _as_not_ready(f"load {archive}"), archive.open("rb") as file:
            try:
                events = list(self._api.load_image(file) or ())  # type: ignore[no-untyped-call]
            except APIError as error:
                return _reason(error)
        return next((str(event["error"]) for event in events if "error" in event), None)

    def save(self, image: Image) -> Iterator[bytes]:
        """The image as an archive. Asked for by id, so that the archive gives it no name."""
        with (
            _as_not_ready(f"save the image {image.id}"),
            self._get_image(image.id, "get", self._architecture_to_name(image)) as response,
        ):
            yield from response.iter_content(1 << 20)

    def remove_image(self, name: str) -> None:
        with _as_not_ready(f"remove the image {name}"), suppress(NotFound):
            self._api.remove_image(name)

    def containers(self, labels: Mapping[str, str]) -> list[str]:
        """The names of the containers, in any state, that have all these labels."""
        return sorted(self.labelled(labels))

    def labelled(self, labels: Mapping[str, str]) -> dict[str, dict[str, str]]:
        """The same containers, each with all its labels."""
        wanted = [f"{key}={value}" for key, value in labels.items()]
        with _as_not_ready("list containers"):
            found = self._api.containers(all=True, filters={"label": wanted})
        return {name.lstrip("/"): each["Labels"] for each in found for name in (each["Names"] or [])[:1]}

    def start(self, name: str, container: Container) -> str | None:
        """Create and start a container. Returns the error message if the engine refuses it."""
        # Podman would make an empty folder in its place.
        if missing := [mount.source for mount in container.mounts if not os.path.exists(mount.source)]:
            return f"{missing[0]} is to be mounted, and does not exist"
        with _as_not_ready(f"start the container {name}"):
            try:
                self._create(name, container)
                self._api.start(name)
            except APIError as error:
                return _reason(error)
        return None

    def rename(self, name: str, new: str) -> bool:
        """False if the container is gone, or the name is taken."""
        with _as_not_ready(f"rename the container {name}"), suppress(APIError):
            self._api.rename(name, new)
            return True
        return False

    def wait(self, name: str, seconds: float) -> bool:
        """True once the container is not running, or is gone. False if the time ran out first."""
        with _as_not_ready(f"wait for the container {name}"), suppress(NotFound):
            try:
                self._api.wait(name, timeout=seconds)  # type: ignore[arg-type]
            except OSError as error:
                if error.args and isinstance(error.args[0], ReadTimeoutError):
                    return False
                raise
        return True

    def state(self, name: str) -> State | None:
        """The container's state, or None if it does not exist."""
        with _as_not_ready(f"inspect the container {name}"):
            try:
                state = self._api.inspect_container(name)["State"]
            except NotFound:
                return None
        return State(state["Running"], state["ExitCode"], state["OOMKilled"], state["Error"] or None)

    def changes(self, name: str) -> dict[str, str] | None:
        """By path, how a container's files differ from its image's: C, A or D. None if it does not exist."""
        with _as_not_ready(f"list what has changed in {name}"), suppress(NotFound):
            return {each["Path"]: "CAD"[each["Kind"]] for each in self._api.diff(name) or ()}
        return None

    def kill(self, name: str) -> None:
        with _as_not_ready(f"kill the container {name}"), _unless_gone():
            self._api.kill(name)

    def remove(self, name: str) -> None:
        """Remove a container, even a running one. It is no error if it is gone."""
        with _as_not_ready(f"remove the container {name}"), _unless_gone():
            self._api.remove_container(name, v=True, force=True)

    def remove_labelled(self, labels: Mapping[str, str]) -> None:
        for name in self.containers(labels):
            self.remove(name)

    def run(self, container: Container, seconds: float) -> tuple[bool, str]:
        """Run one of sealrun's own commands and remove it.

        Returns whether it succeeded, and its log's end.
        """
        name = probe_name()
        try:
            if complaint := self.start(name, container._replace(logged=True)):
                return False, complaint
            if not self.wait(name, seconds):
                return False, f"it did not end within {seconds:g} s"
            state = self.state(name)
            with _as_not_ready(f"read the log of {name}"):
                log = self._api.logs(name, tail=20).decode(errors="replace").strip()
            return state is not None and state.exit_code == 0, log
        finally:
            self.remove(name)

    def build(self, context: Path, dockerfile: Path, name: str) -> str | None:
        """Build with the classic builder, whose steps have the network. Returns the log's end if it fails."""
        log = ""
        with _as_not_ready(f"build {name}"), _context_archive(context, dockerfile) as archive:
            try:
                self._read_logins()
                for event in self._api.build(
                    fileobj=archive,
                    custom_context=True,
                    tag=name,
                    dockerfile=_DOCKERFILE,
                    rm=True,
                    forcerm=True,
                    decode=True,
                ):
                    log = (log + event.get("stream", ""))[-2000:]
                    if "error" in event:
                        return f"{log}{event['error']}".strip()
            except (APIError, StoreError) as error:
                return _reason(error)
        return None

    def read_folder(self, image: Digest, path: str, archive: BinaryIO) -> bool:
        """Write a folder of an image as a tar archive, without running anything. False if there is none."""
        # With the dot, a link at `path` is followed, as it is when the workspace is mounted there.
        return self._copy_out(image, f"{path}/.", archive)

    def read_file(self, image: Digest, path: str) -> bytes | None:
        """A small, regular file of an image, read without running anything."""
        copied = io.BytesIO()
        if not self._copy_out(image, path, copied):
            return None
        copied.seek(0)
        with tarfile.open(fileobj=copied) as archive:
            member = archive.next()
            file = archive.extractfile(member) if member and member.isfile() else None
            return file.read() if file else None

    def _copy_out(self, image: Digest, path: str, archive: BinaryIO) -> bool:
        name = probe_name()
        try:
            with _as_not_ready(f"read {path} from the image {image}"), suppress(NotFound):
                self._create(name, Container(image, ("-",)))
                archive.writelines(self._api.get_archive(name, path)[0])
                return True
            return False
        finally:
            self.remove(name)

    def _create(self, name: str, container: Container) -> None:
        architecture = self._architectures.get(container.image)
        config, platform = container.config(self.keeps_uid), architecture and f"linux/{architecture}"
        self._api.create_container_from_config(config, name, platform)  # type: ignore[no-untyped-call]


def probe_name() -> str:
    """A new name for a container that belongs to no run."""
    return f"sealrun-probe-{secrets.token_hex(8)}"


def _context_archive(context: Path, dockerfile: Path) -> Any:
    """By itself, docker-py also sends the Dockerfile's text as its name, which Podman believes."""
    # BuildKit prefers the Dockerfile's own list.
    own = dockerfile.with_name(f"{dockerfile.name}.dockerignore")
    ignore = own if own.exists() else context / ".dockerignore"
    lines = map(str.strip, ignore.read_text(errors="replace").splitlines()) if ignore.exists() else ()
    patterns = [line for line in lines if line and not line.startswith("#")]
    return tar(
        context, exclude=patterns, dockerfile=(_DOCKERFILE, dockerfile.read_bytes().decode(errors="replace"))
    )


def _tls_config(tls: Tls) -> TLSConfig:
    authority, certificate, key = (tls.folder / f"{name}.pem" for name in ("ca", "cert", "key"))
    return TLSConfig(
        client_cert=(str(certificate), str(key)) if certificate.exists() else None,
        ca_cert=str(authority) if authority.exists() else None,
        verify=tls.verify,
    )


def _share_connections(api: Any) -> None:
    """On a local socket, docker-py would make a new pool of connections for each request's URL."""
    if api.base_url == _LOCAL_URL:
        adapter = api.get_adapter(_LOCAL_URL)
        pool_for = adapter.get_connection
        adapter.get_connection = lambda url, proxies=None: pool_for(_LOCAL_URL)


def _try_socket(url: str) -> None:
    """Try a local socket first, since docker-py leaks one that it cannot connect."""
    if url.startswith("unix:///"):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_GREETING_SECONDS)
            connection.connect(url.removeprefix("unix://"))


def _reason(error: BaseException) -> str:
    """The engine's own words, or else the first cause under the HTTP client's wrappers."""
    if isinstance(error, APIError):
        return str(error.explanation or error)
    while not isinstance(error, StoreError) and (cause := error.__cause__ or error.__context__):
        error = cause
    return " ".join(str(getattr(error, "strerror", None) or error).split())


@contextmanager
def _as_not_ready(action: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise NotReadyError(
            f"Docker could not {action} ({_reason(error)}). Check that `docker info` works, and run again."
        ) from None


@contextmanager
def _unless_gone() -> Iterator[None]:
    """404 is a container that is absent; 409 one that has stopped, or is being removed."""
    try:
        yield
    except APIError as error:
        if error.status_code not in (404, 409):
            raise
