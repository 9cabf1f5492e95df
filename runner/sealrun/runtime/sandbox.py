"""Runs one call in a fresh container, under the init."""

import logging
import marshal
import os
import posixpath
import threading
import time
from pathlib import Path
from typing import NamedTuple

from sealrun.base.records import Digest
from sealrun.base.settings import Settings
from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Process
from sealrun.runtime.capture import read_process
from sealrun.runtime.engine.container import Container, Mount, actor_user
from sealrun.runtime.engine.docker_engine import Engine, Image
from sealrun.runtime.engine.image_archive import PATH
from sealrun.runtime.images.frozen_images import find_image
from sealrun.runtime.init_files import HOME, INIT_ARGV, INIT_ENV, INIT_FOLDER, init_folder, passwd_file
from sealrun.runtime.job import GATEWAY_PORT, TRUST_FOLDER, Job
from sealrun.runtime.markers import Platform
from sealrun.runtime.paths import CallPaths, using_scratch
from sealrun.runtime.platform import find_platform
from sealrun.store.snapshots.checkout import remove_folder
from sealrun.study.actor_kinds import TOOL_FOLDER
from sealrun.study.frozen.pins import ImagePin
from sealrun.study.frozen.prepared import Account
from sealrun.study.manifest.environment.environment import OF_IMAGE, Environment, workdir_of

# How long a container may outlive its deadline, for the init to flush and leave.
GRACE_SECONDS = 30.0
PRIVATE = "/.sealrun/private"
_LONGEST_WAIT = 86400
_INIT_CAPABILITIES = ("SETUID", "SETGID", "KILL")
# What makes root able to treat any file as its own, as installers expect.
ROOT_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER")
_log = logging.getLogger(__name__)


class _ImageSetup(NamedTuple):
    image: Image
    passwd: Path


class Sandbox:
    """Starts jobs in containers and waits for them.

    It is thread-safe, and keeps nothing about a call, so any process can wait for one that another started.
    """

    def __init__(self, engine: Engine, settings: Settings, base: ImagePin) -> None:
        self.engine = engine
        self.usual_user = actor_user()
        # Whom to give the actor's files to, if they are not already the actor's by being ours.
        self.owner = self.usual_user if os.getuid() == 0 else None
        self.settings = settings
        self._base = base
        self._ready: tuple[Platform, Path] | None = None
        self._images: dict[tuple[Digest, tuple[int, int], str, str], _ImageSetup] = {}
        self._lock = threading.Lock()

    def require_ready(self) -> Platform:
        """Find out early whether calls can work here. Raises NotReadyError, with the remedy, if not."""
        return self._set_up()[0]

    def _set_up(self) -> tuple[Platform, Path]:
        """The platform and the init's folder, found once."""
        with self._lock:
            if self._ready is None:
                base = self._base_id()
                platform = find_platform(self.engine, self.settings, base)
                _log.debug("Containers reach the gateway through the transport `%s`", platform.transport)
                self._ready = platform, init_folder(self.engine, self.settings.cache, base)
            return self._ready

    def _base_id(self) -> Digest:
        """Looked up here, since a supervisor that only adopts calls has asked for no image."""
        found = find_image(self.engine, self.settings.cache, self._base)
        return found.id if found else self._base.id

    def start(self, job: Job, paths: CallPaths) -> str | None:
        """Start the job's container.

        Returns the engine's error message if it cannot be created or started.
        """
        if self.image_of(job) is None:
            return f"No such image: {job.image}"
        self.write_job(job, paths)
        return self.engine.start(job.name, self.container(job, paths.io))

    def write_job(self, job: Job, paths: CallPaths) -> None:
        """Put the job where its init reads it, and give its folders to its user."""
        with using_scratch(paths.root):
            # The init of a call that was started before may be reading its job.
            if not os.path.lexists(paths.started):
                paths.job.write_bytes(marshal.dumps(self.init_job(job, paths), 4))
                paths.job.chmod(0o644)
                paths.stdin.chmod(0o644)
                if job.environment.root:
                    paths.as_root.touch()
                if self.user_of(job) not in (self.usual_user, (0, 0)):
                    self._give(self.user_of(job), [job.workspace, job.home])

    def wait(self, name: str, paths: CallPaths, seconds: float) -> Process:
        """Wait until the container has stopped, and say what became of its process."""
        try:
            elapsed = max(0, time.time() - paths.started.lstat().st_mtime)
        except FileNotFoundError:
            elapsed = 0
        # From here on the clock is the init's own, which stands still while the machine sleeps.
        end = time.monotonic() + max(0, seconds - elapsed) + GRACE_SECONDS
        while (left := end + paths.extension_seconds() - time.monotonic()) > 0:
            if self.engine.wait(name, min(left, _LONGEST_WAIT)):
                return read_process(paths, self.engine.state(name))
        self.engine.kill(name)
        if not self.engine.wait(name, 60):
            raise NotReadyError(f"Docker cannot stop the container {name}. Restart it, and run again.")
        return read_process(paths, self.engine.state(name))

    def run(self, job: Job, paths: CallPaths) -> Process:
        """Start a job that no other process will adopt, and wait for it. The caller removes its container."""
        if complaint := self.start(job, paths):
            return Process(status=None, engine_error=complaint)
        process = self.wait(job.name, paths, job.seconds)
        if self.changes_owner(job.environment, job.account):
            self.reclaim(job.workspace, job.home, paths.io)
        return process

    def changes_owner(self, environment: Environment, account: Account | None) -> bool:
        """Whether such a job runs as another user than the usual one, so that its files must be reclaimed."""
        return bool(environment.root or (account and account.uid not in (None, self.usual_user[0])))

    def user_of(self, job: Job) -> tuple[int, int]:
        if job.account and job.account.uid:
            return job.account.uid, job.account.gid or 0
        return (0, 0) if job.environment.root else self.usual_user

    def reclaim(self, *folders: Path, whole: bool = False) -> None:
        """Give what another user made to the usual one, so that any supervisor can read and remove it.

        `whole` is for a folder that is about to be removed, which a root supervisor can do as it is.
        """
        present = [folder for folder in folders if folder.is_dir()]
        if present and not (whole and self.owner):
            self._give(self.usual_user, present)

    def _give(self, user: tuple[int, int], present: list[Path]) -> None:
        mounts = tuple(Mount(folder, f"/.sealrun/{n}", writable=True) for n, folder in enumerate(present))
        argv = ("chown", "-hRP", "{}:{}".format(*user), *(mount.target for mount in mounts))
        container = Container(self._base_id(), argv, mounts=mounts, capabilities=ROOT_CAPABILITIES)
        succeeded, log = self.engine.run(container, _LONGEST_WAIT)
        if not succeeded:
            raise NotReadyError(f"Cannot change the owner of the files in {present[0]} ({log}). Run again.")

    def remove(self, name: str) -> None:
        """Remove a container, if it exists."""
        self.engine.remove(name)
        _log.info("Removed the container %s", name)

    def discard(self, job: Job, paths: CallPaths) -> None:
        """Remove a job's container and its folder, with any files that it made there as root."""
        self.remove(job.name)
        if self.changes_owner(job.environment, job.account):
            self.reclaim(paths.root, whole=True)
        remove_folder(paths.root)

    def image_of(self, job: Job) -> Image | None:
        """The image that the job runs in, if the engine has it."""
        setup = self._prepare(job)
        return setup.image if setup else None

    def stand_in_for(self, image: Digest) -> Digest:
        """Itself, except in a replay that could not get it."""
        return image

    def _prepare(self, job: Job) -> _ImageSetup | None:
        id, user = self.engine.local_id(self.stand_in_for(job.image)), self.user_of(job)
        key = id, user, job.account.name if job.account else "actor" if user[0] else "root", job.home_variable
        with self._lock:
            if key not in self._images and (image := self.engine.image(id)):
                self._images[key] = _ImageSetup(image, passwd_file(self.engine, self.settings.cache, *key))
            return self._images.get(key)

    def _prepared(self, job: Job) -> _ImageSetup:
        if (setup := self._prepare(job)) is None:
            raise NotReadyError(f"The image {job.image} is gone from the engine. Run again.")
        return setup

    def init_job(self, job: Job, paths: CallPaths) -> dict[str, object]:
        """The fields of the init's `Job`. They go by marshal, since JSON would slow its start."""
        image, workdir = self._prepared(job).image, workdir_of(job.environment)
        env = {"PATH": PATH} | image.env | (job.environment.env or {}) | job.env | {"HOME": job.home_variable}
        first = (posixpath.join(workdir, folder) for folder in job.environment.path or ())
        env["PATH"] = ":".join([*first, env["PATH"]])
        relays = [(GATEWAY_PORT, paths.gateway.name, b"")] if job.gateway else []
        if job.proxy:
            env = job.proxy.added_to(env)
            relays += [(port, paths.proxy.name, b"%d\n" % port) for port in job.proxy.loopback]
            relays.append((job.proxy.port, paths.proxy.name, b"0\n"))
        cwd = image.workdir if job.environment.cwd == OF_IMAGE else job.environment.cwd or workdir
        return {
            "argv": [argument.encode() for argument in job.argv],
            "env": {key.encode(): value.encode() for key, value in env.items()},
            "workdir": workdir.encode(),
            "cwd": cwd.encode(),
            "uid": self.user_of(job)[0],
            "gid": self.user_of(job)[1],
            "seconds": job.seconds,
            "output_bytes": job.limits.output_mb << 20,
            "prefix": paths.prefix,
            "stdin": paths.stdin.name,
            "transport": self.require_ready().transport if relays else "",
            "relays": relays,
            "has_proxy": job.proxy is not None,
            "final_events": list(job.final_events),
            "linger_seconds": job.linger_seconds,
            "watched": [workdir.encode(), HOME.encode()] if job.watches_size else [],
            "unwatched": [f"{workdir}/{path}".encode() for path in job.shared],
            "most_bytes": job.limits.workspace_mb << 20,
            "most_files": job.limits.workspace_files,
        }

    def container(self, job: Job, io: Path) -> Container:
        """The container of a job whose init has its files in `io`."""
        init, workdir, setup = self._set_up()[1], workdir_of(job.environment), self._prepared(job)
        mounts = (
            Mount(init, INIT_FOLDER),
            *([] if job.network else [Mount(init / "hosts", "/etc/hosts")]),
            Mount(setup.passwd, "/etc/passwd"),
            Mount(io, f"{PRIVATE}/io", writable=True),
            Mount(job.workspace, workdir, writable=True),
            *(Mount(folder, f"{workdir}/{path}") for path, folder in job.shared.items()),
            *(Mount(job.workspace / path, f"{workdir}/{path}") for path in job.protected),
            # At /home/actor in any case, since an actor's settings may name that path.
            *(Mount(job.home, target, writable=True) for target in sorted({HOME, job.home_path})),
            *([Mount(job.tool, TOOL_FOLDER)] if job.tool else []),
        )
        # The actor may own the capture's folder, so one that only root can enter lies above it.
        # /tmp counts as memory that no kill frees, so it must not be able to take all of it.
        tmpfs = {PRIVATE: "mode=700", "/tmp": f"exec,mode=1777,size={job.limits.memory_mb // 2}m"}
        return Container(
            setup.image.id,
            INIT_ARGV,
            job.labels,
            env=INIT_ENV,
            mounts=mounts,
            tmpfs=tmpfs | ({TRUST_FOLDER: "mode=755"} if job.proxy else {}),
            capabilities=_INIT_CAPABILITIES + (ROOT_CAPABILITIES if job.environment.root else ()),
            writable_root=bool(job.environment.writable_root),
            network=job.network,
            memory_mb=job.limits.memory_mb,
            cpus=job.limits.cpus,
            # One more for the init.
            processes=job.limits.processes + 1,
        )
