"""What this engine can do with this machine's folders. Found by the marker test, and then remembered."""

import os
from contextlib import suppress

from sealrun.base.records import Digest, Record, decode, encode
from sealrun.base.settings import Settings
from sealrun.errors import EvidenceError, NotReadyError
from sealrun.runtime.cache import key_of
from sealrun.runtime.engine.container import LOCAL_PROBES
from sealrun.runtime.engine.docker_engine import Engine
from sealrun.runtime.markers import Platform, exchange_markers

_NOTE = "platform.json"
NO_LIMITS = (
    "This engine does not enforce `limits.memory_mb`, and may not enforce `limits.processes`. "
    "A rootless engine needs cgroup v2, with its controllers delegated to your user."
)


class _Remembered(Record):
    circumstances: str
    best: Platform


def find_platform(engine: Engine, settings: Settings, image: Digest, afresh: bool = False) -> Platform:
    """Run the marker test, or recall its result unless `afresh`.

    Raises NotReadyError, with the remedy, unless containers can use the scratch folder and the cache.
    """
    if afresh:
        with suppress(OSError):
            (settings.scratch / _NOTE).unlink()
    best = _recall(engine, settings)
    if best is None:
        places = {"SEALRUN_SCRATCH": settings.scratch, "SEALRUN_CACHE": settings.cache}
        best = exchange_markers(engine, image, places)
        remember(engine, settings, best)
    if settings.transport == "socket" and best.transport != "socket":
        raise NotReadyError(
            f"SEALRUN_TRANSPORT is `socket`, but a container cannot connect to one in {settings.scratch}, "
            "as is usual with an engine in a virtual machine. Unset it, and files are used."
        )
    return best.model_copy(update={"transport": "files"}) if settings.transport == "files" else best


def remember(engine: Engine, settings: Settings, best: Platform) -> None:
    """Note the marker test's result in the scratch folder, for later commands."""
    if circumstances := _cache_key(engine, settings):
        # A note that is torn or missing only costs another test.
        with suppress(OSError):
            (settings.scratch / _NOTE).write_bytes(
                encode(_Remembered(circumstances=circumstances, best=best))
            )


def _recall(engine: Engine, settings: Settings) -> Platform | None:
    with suppress(OSError, EvidenceError):
        known = decode(_Remembered, (settings.scratch / _NOTE).read_bytes(), _NOTE)
        return known.best if known.circumstances == _cache_key(engine, settings) else None
    return None


def _cache_key(engine: Engine, settings: Settings) -> str | None:
    """All that the answer depends on. None for an engine whose restart, with other shares, would not show."""
    try:
        started = os.stat(engine.endpoint.url.removeprefix("unix://")).st_ctime_ns
    except OSError:
        return None
    folders = (settings.scratch.resolve(), settings.cache.resolve())
    facts = (engine.endpoint.url, started, engine.description, dict(LOCAL_PROBES), os.getuid(), folders)
    return key_of(ascii(facts).encode())
