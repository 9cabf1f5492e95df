"""What a study would do, before anything is run."""

from sealrun.analysis.power import Power, power
from sealrun.base.records import Record
from sealrun.report.content.arm_differences import ArmDifference, arm_differences, sameness_warnings
from sealrun.report.content.factor_design import FactorDesign, factor_design
from sealrun.study.frozen.schedule import Block, make_schedule
from sealrun.study.loader import Study
from sealrun.study.manifest.actor import Actor


class Plan(Record):
    """What a study would run, how its arms differ, and how small an effect it could find."""

    study: str
    question: str | None
    actors: dict[str, Actor]
    differences: tuple[ArmDifference, ...]
    scripted: bool
    episodes: int
    setup_episodes: int
    most_calls: int
    schedule: tuple[Block, ...]
    # Null with one arm.
    power: Power | None
    warnings: tuple[str, ...]
    # Null without factors.
    design: FactorDesign | None = None


def make_plan(study: Study) -> Plan:
    """Plan a study from its folder alone. This needs no engine."""
    manifest = study.manifest
    schedule = make_schedule(manifest)
    chains, by_id = [chain for block in schedule for chain in block.chains], {t.id: t for t in manifest.tasks}
    tasks = [by_id[task] for chain in chains for task in chain.tasks]
    setup = [task for chain in chains for task in manifest.setup_of(chain.arm, by_id[chain.tasks[0]])]
    actors = {arm: manifest.actor_of(arm) for arm in manifest.arms}
    differences = arm_differences(study)
    return Plan(
        study=manifest.name,
        question=manifest.question,
        actors=actors,
        differences=differences,
        scripted=any(a.provider and manifest.providers[a.provider].script for a in actors.values()),
        episodes=len(tasks),
        setup_episodes=len(setup),
        most_calls=sum(map(manifest.most_calls, tasks + setup)),
        schedule=schedule,
        design=factor_design(manifest),
        power=power(manifest),
        warnings=(*study.warnings, *sameness_warnings(differences)),
    )
