"""The files of one call on the host. images/base/init.py knows those in `io` by the same names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sealrun.errors import NotReadyError


class CallPaths:
    """The paths of one call's or check's files in the scratch folder."""

    def __init__(self, root: Path, held_io: Path | None = None) -> None:
        """While a job runs in a held container, its files lie among those of that container's other jobs."""
        self.root = root
        # The only part that is mounted, where the init alone can reach it.
        self.io = held_io or root / "io"
        self.prefix = f"{root.name}." if held_io else ""
        self.job = self.file("job")
        self.stdin = self.file("stdin")
        self.stdout = self.file("stdout")
        self.stderr = self.file("stderr")
        self.standby = self.file("standby")
        self.started = self.file("started")
        self.status = self.file("status")
        self.out_of_memory = self.file("out-of-memory")
        self.gateway = self.file("gateway")
        self.proxy = self.file("proxy")
        self.certificate = self.file("certificate")
        self.spool = root / "spool"
        self.fetches = root / "fetches"
        # Marks a job that runs as root, and so could write a status of its own.
        self.as_root = root / "as-root"
        # The seconds by which the gateway's retries have moved the deadline. A root actor can reach the
        # init's copy, so the host reads its own.
        self.init_extension = self.file("extension")
        self.extension = root / "extension"

    def file(self, name: str) -> Path:
        return self.io / (self.prefix + name)

    def extension_seconds(self) -> float:
        try:
            return float(self.extension.read_bytes())
        except (FileNotFoundError, ValueError):
            return 0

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
