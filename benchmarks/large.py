"""Peak memory when an actor leaves a 2 GB file and prints 200 MB: python -m benchmarks.large."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.support.contents import bytes_in
from benchmarks.support.measuring import reached
from benchmarks.support.studies import passed_call, sealrun, write_study
from sealrun.store.snapshots import trees

FILE_MB, STDOUT_MB = 2000, 200
# Hex digits compress to about a half. Both outputs end in the word that the checks look for.
ACTOR = f"""
import random, sys
draw = random.Random(1)
with open("large.txt", "wb") as file:
    for output, megabytes in ((file, {FILE_MB}), (sys.stdout.buffer, {STDOUT_MB})):
        for _ in range(megabytes):
            output.write(draw.randbytes(495_000).hex("\\n", 50).encode()[:999_899].ljust(1_000_000))
        output.write(b"THE END")
"""


def main() -> None:
    checks = [
        {"id": "printed", "response_contains": "THE END"},
        {"id": "wrote", "file": "large.txt", "contains": "THE END"},
        {"id": "laid-again", "run": ["sh", "-c", "tail -c 7 large.txt | grep -q END"]},
    ]
    with TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        study = write_study(
            Path(scratch, "study"),
            actor={"cli": "command", "command": ["python3", "-c", ACTOR]},
            tasks=[{"id": "large", "prompt": "Write a lot.", "checks": checks}],
        )
        spent = {
            "run": sealrun(store, "run", study),
            "verify": sealrun(store, "verify", "latest"),
            "push": sealrun(store, "push", "latest", Path(scratch, "copy")),
        }
        evidence, receipt = passed_call(store)
        file = trees.find(evidence.objects, receipt.workspace or trees.EMPTY, "large.txt")
        assert file
        assert receipt.stdout
        sizes = file.size // 10**6, evidence.objects.size(receipt.stdout) // 10**6
        assert sizes == (FILE_MB, STDOUT_MB), sizes
        print(
            f"A file of {FILE_MB:,} MB and {STDOUT_MB} MB of stdout: {bytes_in(store) / 1e6:,.0f} MB stored."
        )
    met = [
        reached(f"Peak memory of {name}", each.peak_mb, 200, " MB", f"{each.seconds:.1f} s.")
        for name, each in spent.items()
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
