"""Measures the time and peak memory of importing a large history: python -m benchmarks.history [MB]."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORDS = "We moved the nightly build to the second runner, and the cache is warm again. " * 25


def write_history(path: Path, size: int) -> None:
    """All of it is messages, so none can be skipped as tool output."""
    with path.open("w") as stream:
        written = 0
        while written < size:
            for role in ("user", "assistant"):
                written += stream.write(json.dumps({"role": role, "text": f"{written} {WORDS}"}) + "\n")


def main() -> None:
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 500
    with tempfile.TemporaryDirectory() as scratch:
        history = Path(scratch, "long.jsonl")
        write_history(history, megabytes * 10**6)
        command = [sys.executable, "-m", "sealrun", "import", "history", str(history), f"{scratch}/study"]
        started = time.monotonic()
        done = subprocess.run([*command, "--sample", "9", "--json"], check=True, capture_output=True)
        seconds = time.monotonic() - started
    messages = json.loads(done.stdout)["histories"][0]["messages"]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{megabytes} MB, {messages:,} messages: {seconds:.0f} s, peak memory {peak / 10**6:.0f} MB")


if __name__ == "__main__":
    main()
