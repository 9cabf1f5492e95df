"""Writes an image in the archive format that an engine loads."""

import io
import json
import tarfile
from datetime import UTC, datetime
from pathlib import Path

from sealrun.runtime.cache import file_digest

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def write_archive(layer: Path, name: str, architecture: str, epoch: int, archive: Path) -> None:
    """Write an image of one layer. Unlike an import, loading it gives the same id every time."""
    config = {
        "architecture": architecture,
        "os": "linux",
        "created": datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "config": {"Env": [f"PATH={PATH}", "LANG=C.UTF-8"], "Cmd": ["bash"]},
        "rootfs": {"type": "layers", "diff_ids": [file_digest(layer)]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    with tarfile.open(archive, "w") as tar, layer.open("rb") as file:
        for filename, document in (("manifest.json", manifest), ("config.json", config)):
            data = json.dumps(document).encode()
            tar.addfile(_member(filename, len(data)), io.BytesIO(data))
        tar.addfile(_member("layer.tar", layer.stat().st_size), file)


def _member(name: str, size: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size = size
    return member
