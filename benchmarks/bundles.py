"""Verifies a bundle of 10,000 episodes and pushes it to MinIO: python -m benchmarks.bundles [STORES].

The runs take minutes to make. They are kept in the folder STORES, if one is named, and used again.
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
FIRST_RELEASE = "d0dace9"


def made(store: Path, episodes: int, source: Path | None = None) -> Path:
    """By the sealrun whose repository is at `source`, or else by this one."""
    if not store.exists():
        env = os.environ | ({"PYTHONPATH": str(source / "runner")} if source else {})
        subprocess.run([sys.executable, "-c", MAKE, store, str(episodes)], check=True, cwd=source, env=env)
    return store


def beside_the_release(stores: Path, source: Path) -> bool:
    """Both verify a bundle that the release made, with this Python and these libraries."""
    source.mkdir()
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE])
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    store = made(stores / "released", MANY, source)
    command = [sys.executable, "-m", "sealrun", "verify", "latest", "--store", str(store)]
    found = interleaved(
        ROUNDS,
        ours=lambda: spent_by(command).seconds,
        alone=lambda: (
            spent_by(["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]).seconds
        ),
        release=lambda: spent_by(command, {"PYTHONPATH": str(source / "runner")}).seconds,
    )
    ratio, beside = found["ours"] / found["release"], f"{found['ours']:.1f} s and {found['release']:.1f} s."
    beside += f" On one core, {found['alone'] / found['release']:.2f} times ({found['alone']:.1f} s)."
    return reached(f"verify on {MANY:,} episodes", ratio, 1 / 3, " times the first release", beside)


def verifying(few: Path, many: Path) -> list[bool]:
    rounds = [[sealrun(store, "verify", "latest") for store in (few, many)] for _ in range(ROUNDS)]
    short, long = (median(each.seconds for each in spent) for spent in zip(*rounds, strict=True))
    small, large = (max(each.peak_mb for each in spent) for spent in zip(*rounds, strict=True))
    beside = f"{FEW:,} episodes take {short:.1f} s and {small:.0f} MB."
    return [
        reached("Peak memory of its largest process", large, 500, " MB"),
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

    found = interleaved(
        ROUNDS, push=push, upload=upload, start=lambda: sealrun(file.with_name("empty"), "list").seconds
    )
    least = found["upload"] + found["start"]
    beside = f"{found['push']:.2f} s, against {least:.2f} s for {file.stat().st_size / 1e6:.1f} MB."
    return reached("Push to MinIO", found["push"] / least, 2, " times one upload and start-up", beside)


def main() -> None:
    with TemporaryDirectory() as scratch:
        stores = Path(sys.argv[1] if sys.argv[1:] else scratch).absolute()
        few, many = (made(stores / str(episodes), episodes) for episodes in (FEW, MANY))
        met = [beside_the_release(stores, Path(scratch, "release")), *verifying(few, many)]
        with serving(Path(scratch)) as server:
            met.append(pushing(many, server, Path(scratch, "bundle")))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
