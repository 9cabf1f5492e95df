"""Tests this machine, and clears up after crashes."""

from pathlib import Path

from sealrun.api.context import Context
from sealrun.supervisor.upkeep.clean import Cleaned as Cleaned
from sealrun.supervisor.upkeep.clean import clean as remove_leftovers
from sealrun.supervisor.upkeep.doctor import Diagnosis as Diagnosis
from sealrun.supervisor.upkeep.doctor import diagnose


def doctor(context: Context, study: Path | None) -> Diagnosis:
    """Test the engine, mounts, gateway and store, and the study's keys and CLIs. A failure is a finding."""
    return diagnose(context.settings, study, context.say)


def clean(context: Context, dry_run: bool, images: bool = False) -> Cleaned:
    """Remove the store's leftover containers and scratch folders, but no evidence that is not stored yet."""
    with context.machine() as machine:
        return remove_leftovers(machine, dry_run, images)
