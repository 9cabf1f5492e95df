"""Publishes 30 MB of text, beside verifying it: python -m benchmarks.publishing."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.support.measuring import interleaved, reached
from benchmarks.support.studies import require_passed, sealrun, write_study
from sealrun.base.wording import counted

MEGABYTES, ROUNDS = 30, 3
# A third each of source code, a coloured log and JSON events. One dummy key makes the search run twice.
ACTOR = """
import itertools, json, pathlib, random, sys
number, size = map(int, sys.stdin.read().split())
draw, share = random.Random(number), size // 3
library = sorted(pathlib.Path(json.__file__).parents[1].rglob("*.py"))
code = "".join(path.read_text(errors="replace") for path in library).splitlines()
def log(n):
    return f"\\x1b[32mINFO\\x1b[0m GET /items/{n} {draw.randbytes(8).hex()} in {n % 97} ms"
def event(n):
    return json.dumps({"n": n, "output": "\\n".join(draw.choices(code, k=5))})
for name, line in (("py", lambda n: code[n % len(code)]), ("log", log), ("jsonl", event)):
    lines = map(line, itertools.count((number - 1) * share // 20))
    for part in range(share // 100_000):
        with open(f"{part}.{name}", "w") as file:
            size = 0
            while size < 100_000:
                size += file.write(next(lines) + "\\n")
print("ok", "sk-" + draw.randbytes(20).hex())
"""


def publishing(folder: Path, episodes: int) -> bool:
    store, checks = folder / "store", [{"id": "said", "response_contains": "ok"}]
    size = MEGABYTES * 10**6 // episodes
    study = write_study(
        folder / "study",
        actor={"cli": "command", "command": ["python3", "-c", ACTOR]},
        tasks=[{"id": f"t{n}", "prompt": f"{n + 1} {size}", "checks": checks} for n in range(episodes)],
    )
    sealrun(store, "run", study)
    require_passed(store, episodes)
    found = interleaved(
        ROUNDS,
        publish=lambda: sealrun(store, "publish", "latest").seconds,
        verify=lambda: sealrun(store, "verify", "latest").seconds,
    )
    work = f"publish on {MEGABYTES} MB of text in {counted(episodes, 'episode')}"
    beside = f"{found['publish']:.2f} s, against {found['verify']:.2f} s."
    return reached(work, found["publish"] / found["verify"], 4, " times verify", beside)


def main() -> None:
    with TemporaryDirectory() as scratch:
        met = [publishing(Path(scratch, str(episodes)), episodes) for episodes in (1, 20)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
