"""Verifies a bundle of 10,000 episodes and pushes it to MinIO: python -m benchmarks.bundles [STORES].

The two runs take minutes to make. They are kept in the folder STORES, if one is named, and used again.
"""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.support.measuring import interleaved, reached, spent_by
from benchmarks.support.studies import sealrun
from tests.support.minio import Minio, serving

FEW, MANY, ROUNDS = 1000, 10_000, 3
# In a process of its own, since a child's peak memory starts at its parent's.
MAKE = """
import pathlib, sys
from benchmarks.support.synthetic import big_run
big_run(pathlib.Path(sys.argv[1]), int(sys.argv[2]))
"""
UPLOAD = """
import boto3, sys
with open(sys.argv[1], "rb") as file:
    boto3.client("s3").put_object(Bucket=sys.argv[2], Key="bundle", Body=file)
"""


def made(stores: Path, episodes: int) -> Path:
    store = stores / str(episodes)
    if not store.exists():
        subprocess.run([sys.executable, "-c", MAKE, store, str(episodes)], check=True)
    return store


def verifying(few: Path, many: Path) -> list[bool]:
    rounds = [[sealrun(store, "verify", "latest") for store in (few, many)] for _ in range(ROUNDS)]
    short, long = (median(each.seconds for each in spent) for spent in zip(*rounds, strict=True))
    small, large = (max(each.peak_mb for each in spent) for spent in zip(*rounds, strict=True))
    beside = f"{FEW:,} episodes take {short:.1f} s and {small:.0f} MB."
    return [
        reached(f"verify on {MANY:,} episodes", long, 20, " s"),
        reached("Its peak memory", large, 500, " MB"),
        reached("Its time per episode", long / MANY / (short / FEW), 1.1, f" times that on {FEW:,}", beside),
    ]


def pushing(store: Path, server: Minio, file: Path) -> bool:
    """Both sides are whole processes. The upload is one PUT of the very bytes that a push leaves there."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(server.env)
    buckets: list[str] = []

    def push() -> float:
        buckets.append(server.bucket())
        return sealrun(store, "push", "latest", f"s3://{buckets[-1]}").seconds

    def upload() -> float:
        with file.open("wb") as joined:
            for item in server.client.list_objects_v2(Bucket=buckets[-1])["Contents"]:
                joined.write(server.client.get_object(Bucket=buckets[-1], Key=item["Key"])["Body"].read())
        return spent_by([sys.executable, "-c", UPLOAD, str(file), server.bucket()]).seconds

    found = interleaved(ROUNDS, push=push, upload=upload)
    beside = f"{found['push']:.2f} s, against {found['upload']:.2f} s for {file.stat().st_size / 1e6:.1f} MB."
    return reached("Push to MinIO", found["push"] / found["upload"], 2, " times one upload", beside)


def main() -> None:
    with TemporaryDirectory() as scratch:
        stores = Path(sys.argv[1] if sys.argv[1:] else scratch)
        few, many = made(stores, FEW), made(stores, MANY)
        met = verifying(few, many)
        with serving(Path(scratch)) as server:
            met.append(pushing(many, server, Path(scratch, "bundle")))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
