"""What a study would do, before anything is run."""

from collections.abc import Iterator

from rich.console import RenderableType

from sealrun.analysis.power import Power, power
from sealrun.base.records import Record
from sealrun.report.content.arm_differences import (
    ArmDifference,
    arm_differences,
    sameness_warnings,
    show_differences,
)
from sealrun.report.content.text import SCRIPTED, counted, plain
from sealrun.report.terminal.comparisons import power_in_words
from sealrun.report.terminal.results import MOST_ROWS
from sealrun.report.terminal.tables import table
from sealrun.study.frozen.schedule import Block, make_schedule
from sealrun.study.loader import Study
from sealrun.study.manifest.root import Actor


class Plan(Record):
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


def make_plan(study: Study) -> Plan:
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
        power=power(manifest),
        warnings=(*study.warnings, *sameness_warnings(differences)),
    )


def show_plan(plan: Plan) -> Iterator[RenderableType]:
    yield plain(plan.study + (f": {plan.question}" if plan.question else ""), "bold")
    arms = [
        [arm, f"{actor.cli} {actor.version or ''}", actor.model or "", actor.provider or ""]
        for arm, actor in plan.actors.items()
    ]
    yield table(["arm", "actor", "model", "provider"], arms, labels=4)
    tasks = {task for block in plan.schedule for task in block.chains[0].tasks}
    yield from show_differences(plan.differences, len(tasks))
    yield from (plain(f"Warning: {text}", "yellow") for text in sameness_warnings(plan.differences))
    blocks = [
        [
            number,
            first.profile,
            first.repetition,
            ", ".join(first.tasks),
            ", ".join(c.arm for c in block.chains),
        ]
        for number, block in enumerate(plan.schedule[:MOST_ROWS], 1)
        for first in block.chains[:1]
    ]
    yield table(["block", "profile", "repetition", "tasks", "arms, in order"], blocks, labels=5)
    if len(plan.schedule) > MOST_ROWS:
        yield plain(f"--json lists all {len(plan.schedule):,} blocks.")
    setup = f" and {counted(plan.setup_episodes, 'setup episode')}" if plan.setup_episodes else ""
    yield plain(
        f"{counted(plan.episodes, 'episode')}{setup} in {counted(len(plan.schedule), 'block')}; "
        f"at most {counted(plan.most_calls, 'call')}."
    )
    if plan.power:
        yield from map(plain, power_in_words(plan.power))
        yield from (plain(f"Warning: {text}", "yellow") for text in plan.power.warnings)
    if plan.scripted:
        yield plain(SCRIPTED.replace("was", "is"), "bold yellow")
