"""Lets root run sealrun as an ordinary user."""

import os
import pwd
import site
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import sealrun
from tests.support.lab import Lab


def unused_uid():
    taken = {entry.pw_uid for entry in pwd.getpwall()}
    return next(uid for uid in range(54321, 60000) if uid not in taken)


class UsersLab(Lab):
    """Its commands run under an unused uid that is in the group of the engine's socket."""

    def __init__(self, root, socket=Path("/var/run/docker.sock")):
        super().__init__(root)
        self.uid = unused_uid()
        os.chown(root, self.uid, self.uid)
        imports = [str(Path(sealrun.__file__).parents[1]), *site.getsitepackages()]
        self.env = {"HOME": str(root), "PYTHONPATH": os.pathsep.join(imports), "PYTHONDONTWRITEBYTECODE": "1"}
        self.env |= {"SEALRUN_CACHE": str(root / "cache"), "DOCKER_HOST": f"unix://{socket}"}
        self.identity = {"user": self.uid, "group": self.uid, "extra_groups": [socket.stat().st_gid]}
        self.python = self._interpreter()

    def _interpreter(self):
        """Ours may lie in root's home. The system's, of the same version, can use our packages."""
        for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
            command = [python, "-c", "import pydantic_core, sealrun"]
            with suppress(OSError, subprocess.CalledProcessError):
                subprocess.run(command, env=self.env, cwd=self.root, check=True, **self.identity)
                return python
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        return stop("no other user can run this checkout")

    def start(self, *args, **options):
        return super().start(*args, **self.identity | options)
