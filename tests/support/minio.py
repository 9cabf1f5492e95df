"""Real MinIO on loopback, installed from conda-forge on first use."""

import fcntl
import hashlib
import io
import json
import os
import platform
import secrets
import shutil
import socket
import subprocess
import tarfile
import tempfile
import urllib.error
import urllib.request
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import zstandard

from sealrun.base.settings import Settings
from tests.support.lab import until

VERSION = "2025.01.20.14.49.07"
CHANNEL = "https://conda.anaconda.org/conda-forge"
SUBDIRS = {
    ("Linux", "x86_64"): "linux-64",
    ("Linux", "aarch64"): "linux-aarch64",
    ("Darwin", "x86_64"): "osx-64",
    ("Darwin", "arm64"): "osx-arm64",
}
# For other platforms, the channel's index gives the file and its digest.
PINNED = {
    "linux-64": (
        f"minio-server-{VERSION}-hbcca054_1.conda",
        "64ec235861580506d91aea596e7459afe2587322567246a35b247318606db43b",
    )
}
KEY, SECRET = "testkey", "testsecret"


def installed():
    binary = Settings().cache / "minio" / VERSION / "minio"
    binary.parent.mkdir(parents=True, exist_ok=True)
    with (binary.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not binary.exists():
            with tempfile.TemporaryDirectory(dir=binary.parent) as folder:
                install = with_micromamba if shutil.which("micromamba") else from_package
                copy = shutil.copy(install(Path(folder) / "env"), folder)
                os.replace(copy, binary)
    return binary


def with_micromamba(prefix):
    options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
    subprocess.run(
        ["micromamba", "create", *options, "--prefix", prefix, f"minio-server={VERSION}"], check=True
    )
    return prefix / "bin" / "minio"


def from_package(prefix):
    subdir = SUBDIRS[platform.system(), platform.machine()]
    name, sha256 = PINNED.get(subdir) or _look_up(subdir)
    package = _download(f"{subdir}/{name}")
    assert hashlib.sha256(package).hexdigest() == sha256, f"{name} does not match its digest"
    with zipfile.ZipFile(io.BytesIO(package)) as outer:
        packed = outer.read(f"pkg-{name.removesuffix('.conda')}.tar.zst")
    with tarfile.open(fileobj=io.BytesIO(_unpack(packed))) as inner:
        prefix.mkdir()
        (prefix / "minio").write_bytes(inner.extractfile("bin/minio").read())
    (prefix / "minio").chmod(0o755)
    return prefix / "minio"


def _look_up(subdir):
    packages = json.loads(_unpack(_download(f"{subdir}/repodata.json.zst")))["packages.conda"]
    name = max(name for name in packages if name.startswith(f"minio-server-{VERSION}-"))
    return name, packages[name]["sha256"]


def _download(path):
    with urllib.request.urlopen(f"{CHANNEL}/{path}", timeout=120) as reply:
        return reply.read()


def _unpack(data):
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


class Minio:
    def __init__(self, address):
        import boto3

        self.url = f"http://{address}"
        self.client = boto3.Session(KEY, SECRET, region_name="us-east-1").client("s3", endpoint_url=self.url)
        # Empty keys and files hide the user's own AWS settings from a child process.
        self.anonymous_env = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ENDPOINT_URL_S3": self.url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_ACCESS_KEY_ID": "",
            "AWS_SECRET_ACCESS_KEY": "",
            "AWS_SESSION_TOKEN": "",
        }
        self.env = self.anonymous_env | {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}

    def bucket(self, public=False, locked=False):
        """The name of a new one."""
        name = f"evidence-{secrets.token_hex(6)}"
        self.client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=locked)
        if public:
            reading = {
                "Effect": "Allow",
                "Principal": {"AWS": ["*"]},
                "Action": ["s3:GetObject", "s3:ListBucket"],
                "Resource": [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/*"],
            }
            policy = json.dumps({"Version": "2012-10-17", "Statement": [reading]})
            self.client.put_bucket_policy(Bucket=name, Policy=policy)
        return name

    def is_ready(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.url}/minio/health/cluster", timeout=5):
                return True
        except OSError as error:
            if isinstance(error, urllib.error.HTTPError):
                error.close()
            return False


@contextmanager
def serving(folder):
    binary = installed()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = {
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
    }
    env |= dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
    command = [binary, "server", folder / "data", "--address", address, "--quiet"]
    server = Minio(address)
    with (
        closing(server.client),
        (folder / "log").open("w") as log,
        subprocess.Popen(command, env=env, stdout=log, stderr=log) as process,
    ):
        try:
            until(lambda: process.poll() is not None or server.is_ready())
            assert process.poll() is None, (folder / "log").read_text()
            yield server
        finally:
            process.kill()


@pytest.fixture(scope="session")
def minio_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def minio(minio_server, monkeypatch):
    """The server, with this process and its children pointed at it, and at no other AWS setting."""
    for name in [name for name in os.environ if name.startswith("AWS_") and name not in minio_server.env]:
        monkeypatch.delenv(name)
    for name, value in minio_server.env.items():
        monkeypatch.setenv(name, value)
    return minio_server
