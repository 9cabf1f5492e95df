"""Before the first paid call, tries each arm's CLI on a scripted model, in each of the study's images."""

import secrets
from collections.abc import Iterator

from sealrun.actors.registry import adapter_for
from sealrun.errors import NotReadyError
from sealrun.evidence.capture import Allowance
from sealrun.evidence.journals.entries import Call
from sealrun.gateway.routes import Scripted
from sealrun.scoring.calls.finished_call import FinishedCall
from sealrun.scoring.chain import ChainState
from sealrun.scoring.treatment import misses
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import Chain
from sealrun.study.manifest.script import Script
from sealrun.supervisor.calls.caller import CallRunner
from sealrun.supervisor.calls.context import CallResources
from sealrun.supervisor.calls.resources import throwaway_resources
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.running.signals import in_threads

_FILE, _WORKS = "sealrun-canary", "The tools work."
_SECONDS = 180


def require_working_tools(machine: Machine, study: FrozenStudy) -> None:
    """Raise NotReadyError unless each paid arm's CLI can write a file and run a command.

    A CLI whose tools all fail still exits 0, so a study could spend its budget on nothing.
    """
    chains = _paid_chains(study)
    if not chains or machine.scratch.knows("canary", study.digest):
        return
    machine.say("Trying each arm's CLI on a scripted model, before anything is paid for.")
    script = Scripted(script=_script())
    jobs = study.manifest.schedule.concurrency
    with throwaway_resources(machine, study, lambda chain, call: script) as resources:
        by_chain = in_threads(lambda chain: list(_try(machine, resources, chain)), chains, jobs)
    if faults := [fault for found in by_chain for fault in found]:
        raise NotReadyError(
            "\n".join(faults) + "\nNo provider was contacted. Mend the actor's settings or its image. "
            "If it is meant to have no shell, set `canary: false`."
        )
    machine.scratch.remember("canary", study.digest)


def _paid_chains(study: FrozenStudy) -> list[Chain]:
    """One for each arm in each image. The tasks of one chain share theirs."""
    first = {
        (chain.arm, study.image(study.tasks[chain.tasks[0]]).id): chain
        for chain in (reversed(study.chains) if study.manifest.canary else ())
    }
    return [
        chain
        for (arm, _), chain in first.items()
        if adapter_for(study.actors[arm]).package and not study.is_scripted(arm)
    ]


def _script() -> Script:
    word = secrets.token_hex(8)
    # Only a shell that really read the file prints the word in brackets.
    run = f'echo "[$(cat {_FILE})]"'
    rules = [
        {"when": {"step": 0}, "write": {_FILE: word}},
        {"when": {"step": 1}, "run": run},
        {"when": {"outputs": f"[{word}]"}, "say": _WORKS},
        {"when": {"outputs": {"matches": r"(?s)(?P<end>.{0,600})\Z"}}, "say": "its tools returned: ${end}"},
    ]
    return Script.model_validate({"rules": rules})


def _try(machine: Machine, resources: CallResources, chain: Chain) -> Iterator[str]:
    state = ChainState(resources.study, chain)
    episode, step = state.episode, state.next_step
    assert isinstance(step, Call)
    limits = resources.study.manifest.limits
    allowance = Allowance(requests=20, seconds=max(_SECONDS, limits.call_seconds))
    intent, receipt = CallRunner(resources, chain, state.derived).make(step, allowance)
    call = FinishedCall.read(resources.study, chain.arm, state.derived, intent, receipt, None)
    if call.output.response != _WORKS:
        why = call.bad_ending.detail if call.bad_ending else call.output.response
        stderr = b"".join(state.derived.stream(receipt.stderr)) if call.bad_ending and receipt.stderr else b""
        complaint = stderr[-600:].decode(errors="replace")
        image = resources.study.image(resources.study.task_of(chain, step.episode)).reference
        fault = f"The CLI of arm {chain.arm} cannot write a file and run a command: {why} {complaint}"
        yield f"{fault.strip()} (in the image {image})"
        return
    for miss in misses(episode.treatment([call])):
        machine.say(f"warning: in arm {chain.arm}, {miss}.")
