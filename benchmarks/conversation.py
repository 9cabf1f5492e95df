"""Stored size of a conversation whose every request repeats the history: python -m benchmarks.conversation.

The model is scripted. The requests go from a real container through the gateway.
"""

import json
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.support.contents import Contents, bytes_in
from benchmarks.support.measuring import reached
from benchmarks.support.studies import passed_call, sealrun, write_study

FEW, MANY = 50, 200
ACTOR = """
import json, os, sys, urllib.request
system, *turns = json.load(open("turns.json"))
messages = [{"role": "system", "content": system}]
for turn in turns[: int(sys.stdin.read())]:
    messages.append({"role": "user", "content": turn})
    body = json.dumps({"model": "m", "messages": messages}).encode()
    reply = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body))
    messages.append(reply["choices"][0]["message"])
print("finished")
"""


def stored_for(requests: int, scratch: Path, turns: list[str]) -> int:
    """All that the run adds to the store beyond its frozen inputs, journals and results included."""
    store, study = scratch / "store", scratch / "study"
    write_study(
        study,
        actor={"cli": "command", "command": ["python3", "-c", ACTOR], "provider": "main", "model": "m"},
        providers={"main": {"script": "model.yaml"}},
        files="files",
        tasks=[
            {
                "id": "talk",
                "prompt": str(requests),
                "checks": [{"id": "end", "response_contains": "finished"}],
            }
        ],
    )
    rule = {"when": {"prompt": {"matches": r"\A(?P<start>[\s\S]{300})"}}, "say": "I have read ${start}"}
    (study / "model.yaml").write_text(json.dumps({"rules": [rule]}))
    (study / "files").mkdir()
    (study / "files" / "turns.json").write_text(json.dumps(turns))
    sealrun(store, "run", study)
    evidence, receipt = passed_call(store)
    assert len(receipt.exchanges) == requests
    sizes = [evidence.objects.size(exchange.request) for exchange in receipt.exchanges]
    stored = bytes_in(store / "runs")
    print(
        f"{requests} requests: {sum(sizes) / 1e6:.1f} MB sent, the last {sizes[-1] / 1e6:.2f} MB; "
        f"{stored / 1e6:.2f} MB stored."
    )
    return stored


def main() -> None:
    contents = Contents(seed=1)
    turns = [contents.text(size).decode() for size in (20_000, *[4000] * MANY)]
    with TemporaryDirectory() as scratch:
        few, many = (stored_for(count, Path(scratch, str(count)), turns) for count in (FEW, MANY))
    power = math.log(many / few, MANY / FEW)
    work = f"Stored size from {FEW} to {MANY} requests grows with the power"
    sys.exit(not reached(work, power, 1.1, "", "1 is linear, and 2 quadratic."))


if __name__ == "__main__":
    main()
