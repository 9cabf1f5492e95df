"""The files of one call on the host. images/base/init.py knows those in `io` by the same names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sealrun.errors import NotReadyError


class CallPaths:
    """The paths of one call's or check's files in the scratch folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        # The only part that is mounted, where the init alone can reach it.
        self.io = root / "io"
        self.job = self.io / "job"
        self.stdin = self.io / "stdin"
        self.stdout = self.io / "stdout"
        self.stderr = self.io / "stderr"
        self.started = self.io / "started"
        self.status = self.io / "status"
        self.out_of_memory = self.io / "out-of-memory"
        self.gateway = self.io / "gateway"
        self.spool = root / "spool"
        # Marks a job that runs as root, and so could write a status of its own.
        self.as_root = root / "as-root"
        # The seconds by which the gateway's retries have moved the deadline. A root actor can reach the
        # init's copy, so the host reads its own.
        self.init_extension = self.io / "extension"
        self.extension = root / "extension"

    def create(self) -> None:
        """Make the folders, with the modes that the init needs."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.io.mkdir(exist_ok=True)
        # The init is root without the power to override modes. `root` keeps other users out.
        self.root.chmod(0o700)
        self.io.chmod(0o777)


@contextmanager
def using_scratch(folder: Path) -> Iterator[None]:
    """Turn a file system error in the scratch folder into a NotReadyError with its remedy."""
    try:
        yield
    except OSError as error:
        raise NotReadyError(
            f"Cannot use the scratch folder {folder} ({error}). Free some space, or check its owner."
        ) from None
