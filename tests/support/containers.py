"""Real containers for the runtime's tests: a way to run calls, and small images."""

import io
import os
import secrets
import tarfile
from contextlib import contextmanager

from sealrun.runtime.engine.image_archive import write_archive
from sealrun.runtime.job import Job
from sealrun.runtime.paths import CallPaths
from sealrun.study.manifest.limits import Limits


class Call:
    """One job with its folders."""

    def __init__(self, sandbox, image, /, folder, argv, stdin=b"", **fields):
        self.sandbox = sandbox
        self.paths = CallPaths(folder / "call")
        self.paths.create()
        self.paths.stdin.write_bytes(stdin)
        self.workspace = folder / "workspace"
        for mounted in (self.workspace, folder / "home"):
            mounted.mkdir()
            if sandbox.owner:
                os.chown(mounted, *sandbox.owner)
        name = f"sealrun-test-{secrets.token_hex(6)}"
        defaults = {"env": {}, "tool": None, "gateway": False, "seconds": 120, "limits": Limits()}
        self.job = Job(
            name=name,
            labels={"sealrun.run": name},
            argv=("sh", "-c", argv) if isinstance(argv, str) else argv,
            workspace=self.workspace,
            home=folder / "home",
            **{"image": image, **defaults, **fields},
        )

    def start(self):
        assert self.sandbox.start(self.job, self.paths) is None
        return self

    def wait(self):
        self.process = self.sandbox.wait(self.job.name, self.paths, self.job.seconds)
        self.status = self.process.status
        return self

    def run(self):
        return self.start().wait()

    @property
    def stdout(self):
        return self.paths.stdout.read_bytes()

    @property
    def stderr(self):
        return self.paths.stderr.read_bytes()


@contextmanager
def small_image(engine, folder, name, shell_layer, links=()):
    """An image of a shell and its C library, with an id of its own. `links` are other names for the shell."""
    layer = folder / "layer.tar"
    layer.write_bytes(shell_layer)
    with tarfile.open(layer, "a") as tar:
        tar.addfile(tarfile.TarInfo(secrets.token_hex(8)), io.BytesIO())
        for link in links:
            member = tarfile.TarInfo(f"bin/{link}")
            member.type, member.linkname = tarfile.SYMTYPE, "sh"
            tar.addfile(member)
    write_archive(layer, name, engine.architecture, 0, folder / "image.tar")
    assert engine.load(folder / "image.tar") is None
    try:
        yield engine.image(name)
    finally:
        engine.remove_image(name)
