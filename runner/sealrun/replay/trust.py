"""Asks before a stranger's freeze has anything fetched, built or run."""

from sealrun.errors import InputError
from sealrun.evidence.run_evidence import Evidence
from sealrun.supervisor.machine import Machine


def require_trust_to_execute(machine: Machine, evidence: Evidence, trust: bool, doing: str) -> None:
    """Raise InputError if the freeze is another machine's and `trust` was not given.

    It is not remembered, since that would also let `resume` and `retry` send a key to the freeze's provider.
    """
    if not trust and not machine.scratch.trusts(evidence.study.digest):
        images = ", ".join(pin.reference for pin in evidence.study.images())
        raise InputError(
            f"Run {evidence.run.id} was frozen on another machine. {doing} would fetch or build "
            f"{images} and the CLIs that it pins, and run its commands in containers.\n"
            "If that is what you want, add --trust."
        )
