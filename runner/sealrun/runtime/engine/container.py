"""What a container is given. The defaults give nothing: no network, capabilities, log or writable root."""

import hashlib
import os
import platform
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

HOSTNAME = "sandbox"


def _process_table() -> str:
    """Names the place where our process id has a meaning. One engine can serve several machines."""
    parts = [platform.node()]
    with suppress(OSError):
        parts.append(Path("/etc/machine-id").read_text())
    with suppress(OSError):
        parts.append(os.readlink("/proc/self/ns/pid"))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


# For the containers that prepare a run and so belong to none. `clean` finds their process by these.
LOCAL_PROBES = MappingProxyType({"sealrun.run": "freeze", "sealrun.machine": _process_table()})
PID_LABEL = "sealrun.pid"
PROBE_LABELS = MappingProxyType({**LOCAL_PROBES, PID_LABEL: str(os.getpid())})
_NOTHING: Mapping[str, str] = MappingProxyType({})


def actor_user() -> tuple[int, int]:
    """The actor's uid and gid: ours, so that we can read and remove its files. Root can do so for any uid."""
    return (1000, 1000) if os.getuid() == 0 else (os.getuid(), os.getgid())


class Mount(NamedTuple):
    """A folder or file of this machine, and where a container sees it."""

    source: Path
    target: str
    writable: bool = False


class Container(NamedTuple):
    """What to run, and with what. The default labels mark a container that belongs to no run."""

    image: str
    argv: tuple[str, ...]
    labels: Mapping[str, str] = PROBE_LABELS
    user: tuple[int, int] = (0, 0)
    env: Mapping[str, str] = _NOTHING
    mounts: tuple[Mount, ...] = ()
    # Target to mount options.
    tmpfs: Mapping[str, str] = _NOTHING
    capabilities: tuple[str, ...] = ()
    memory_mb: int = 0
    processes: int | None = None
    writable_root: bool = False
    logged: bool = False
    network: bool = False
    cpus: float | None = None
    # The name of a running container whose loopback it shares.
    beside: str | None = None

    def config(self, keep_uid: bool = False) -> dict[str, Any]:
        """The engine's request. docker-py's own builder would add the host's proxy variables."""
        return {
            "Image": self.image,
            "Entrypoint": list(self.argv),
            "Cmd": [],
            "User": "{}:{}".format(*self.user),
            "WorkingDir": "/",
            "Env": [f"{key}={value}" for key, value in self.env.items()],
            "Labels": dict(self.labels),
            "Hostname": "" if self.beside else HOSTNAME,
            "Healthcheck": {"Test": ["NONE"]},
            # Unlike the network mode alone, this skips the engine's network set-up: half of a start.
            "NetworkDisabled": not (self.network or self.beside),
            "HostConfig": {
                "NetworkMode": f"container:{self.beside}"
                if self.beside
                else "default"
                if self.network
                else "none",
                # Unlike NanoCpus, a quota may be for more cores than the engine has.
                **({"CpuPeriod": 100_000, "CpuQuota": int(self.cpus * 100_000)} if self.cpus else {}),
                "ReadonlyRootfs": not self.writable_root,
                "CapDrop": ["ALL"],
                "CapAdd": list(self.capabilities),
                "SecurityOpt": ["no-new-privileges"],
                # An engine's own defaults must not shift uids or put another process in PID 1.
                "UsernsMode": "keep-id" if keep_uid else "host",
                "Init": False,
                "LogConfig": {"Type": "json-file" if self.logged else "none"},
                "Memory": self.memory_mb << 20,
                "MemorySwap": self.memory_mb << 20,
                "PidsLimit": self.processes,
                "Tmpfs": dict(self.tmpfs),
                "Mounts": [
                    {"Type": "bind", "Source": str(source.absolute()), "Target": target, "ReadOnly": not rw}
                    for source, target, rw in self.mounts
                ],
            },
        }
