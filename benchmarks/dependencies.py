"""A call with a 100,000-file dependency folder, against one without. Fails above 1.5 times as long."""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.support.measuring import reached
from benchmarks.support.studies import write_study
from sealrun.base.settings import Settings
from sealrun.evidence.capture import Allowance
from sealrun.evidence.journals.entries import Call, Event, Receipt
from sealrun.scoring.chain import ChainState
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain
from sealrun.study.loader import load_study
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.resources import throwaway_resources
from sealrun.supervisor.freezing.freeze import freeze, store_inputs
from sealrun.supervisor.machine import open_machine

FILES, ROUNDS, TARGET = 100_000, 9, 1.5
INSTALL = f"""
import os
for number in range({FILES}):
    folder = f"node_modules/p{{number // 100}}"
    os.makedirs(folder, exist_ok=True)
    with open(f"{{folder}}/{{number}}.js", "w") as file:
        file.write(f"module.exports = {{number}};")
"""
TASK = {"prompt": "Go.", "checks": [{"id": "said", "response_contains": "ok"}]}
MANIFEST = {
    "actor": {"cli": "command", "command": ["sh", "-c", "echo ok | tee made"]},
    "tasks": [
        {"id": "without", **TASK},
        {
            "id": "with",
            **TASK,
            "environment": {"prepare": ["python3", "-c", INSTALL], "dependencies": ["node_modules"]},
        },
    ],
}


def time_call(resources: CallResources, chain: Chain) -> float:
    """From laying out the workspace afresh to the receipt."""
    began = time.perf_counter()
    state = ChainState(resources.study, chain)
    call = state.next_step
    events: list[Event] = []
    assert isinstance(call, Call)
    CallRunner(resources, chain, state.derived, events.append).make(call, Allowance(requests=1))
    receipt = events[-1]
    assert isinstance(receipt, Receipt)
    assert receipt.workspace not in (None, receipt.workspace_before)
    return time.perf_counter() - began


def main(root: Path) -> bool:
    write_study(root / "study", **MANIFEST)
    with open_machine(
        Settings(store=str(root / "store"), scratch=root / "scratch"), lambda _: None
    ) as machine:
        study, began = load_study(root / "study"), time.perf_counter()
        digest = freeze(machine, study, store_inputs(machine, study))
        print(f"freeze: {time.perf_counter() - began:.1f} s", flush=True)
        frozen = FrozenStudy(digest, machine.catalog.study_objects(study.manifest.name))
        with throwaway_resources(machine, frozen, lambda chain, call: None) as resources:
            first, *rounds = (
                {chain.tasks[0]: time_call(resources, chain) for chain in frozen.chains}
                for _ in range(ROUNDS + 1)
            )
    shared, bare = (median(each[name] for each in rounds) for name in ("with", "without"))
    print(f"first call, with the run's one checkout: {first['with']:.1f} s")
    beside = f"{shared:.3f} s, against {bare:.3f} s; medians of {ROUNDS}."
    return not reached(f"A call with {FILES:,} shared files", shared / bare, TARGET, " times", beside)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
