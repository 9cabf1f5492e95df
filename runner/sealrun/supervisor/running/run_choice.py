"""Decides which run a study's folder means: its open one, one that is yet to be reported, or a new one."""

from collections.abc import Sequence

from sealrun.base.wording import first_few
from sealrun.errors import InputError, NotReadyError
from sealrun.evidence.bundle import Run
from sealrun.evidence.run_evidence import Evidence
from sealrun.evidence.shards import Shard, agree_on_split, split_of
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.schedule import make_schedule
from sealrun.study.inputs.stored_files import Inputs, changed_files
from sealrun.study.loader import Study
from sealrun.study.manifest.root import Manifest
from sealrun.study.reading.problems import suggest
from sealrun.supervisor.consent import Consent, reachings, sendings
from sealrun.supervisor.freezing.canary import require_working_tools
from sealrun.supervisor.freezing.freeze import freeze, matches, store_inputs
from sealrun.supervisor.machine import Machine
from sealrun.supervisor.reuse.planning import plan_reuse

TRIAL_BLOCKS = 3


def choose_run(
    machine: Machine, study: Study, new: bool, shard: Shard | None = None, source: Evidence | None = None
) -> Evidence:
    """The study's open run, or else a new one. Raises InputError if an open run's inputs have changed.

    It is a sealed run of the same inputs if that was never reported, so that it is not paid for again. For a
    shard it is any such run: one that is started again must not begin the study anew.
    A new run reuses what it can of `source`. One that exists already must have been opened with that.
    """
    catalog = machine.catalog
    runs = runs_of(machine, study.manifest)
    last = next((run for run in reversed(runs) if run.trial is None and not run.replicates), None)
    if last and not new and catalog.is_open(last.id):
        evidence, inputs = catalog.open_run(last.id), store_inputs(machine, study)
        if not matches(evidence.study, study, inputs):
            raise _changed(evidence, study, inputs)
        if not _reuses(last, source):
            raise InputError(
                f"Run {last.id} of this study is still open, and was not started with this --reuse.\n"
                "Continue it without --reuse, or start another with --new."
            )
        machine.scratch.trust(evidence.study.digest)
        return evidence
    if last and shard and _reuses(last, source) and (split := split_of(catalog.backend, last.id)):
        evidence = catalog.find(last.id)
        if matches(evidence.study, study, store_inputs(machine, study)):
            if split != shard.of:
                raise InputError(
                    f"Run {last.id} was sealed by {split} shards. "
                    f"Open another with `sealrun freeze STUDY --shards {shard.of}`."
                )
            machine.scratch.trust(evidence.study.digest)
            return evidence
    elif last and not new and _reuses(last, source) and catalog.is_unreported(last.id):
        evidence = catalog.find(last.id)
        if matches(evidence.study, study, store_inputs(machine, study)):
            return _to_report(machine, evidence, shard)
    return claim_run(machine, frozen_copy(machine, study, shard is not None, source), runs, source=source)


def _reuses(run: Run, source: Evidence | None) -> bool:
    """Whether the run does what was asked. With no `source`, any run does."""
    return source is None or (run.reuse is not None and run.reuse.bundle == source.bundle_digest)


def _to_report(machine: Machine, evidence: Evidence, shard: Shard | None) -> Evidence:
    said = f"Run {evidence.run.id} of this study is sealed, but was stopped before it reported."
    if shard:
        # Were one shard to report it, the next would start a run that lacks the first.
        raise InputError(
            f"{said} See its results with `sealrun resume {evidence.run.id}`, "
            f"or open another run with `sealrun freeze STUDY --shards {shard.of}`."
        )
    machine.say(f"{said} Nothing is run now, and these are its results. The next `run` starts another.")
    return evidence


def runs_of(machine: Machine, manifest: Manifest) -> list[Run]:
    """The store's runs of this study."""
    return [run for run in machine.catalog.runs() if run.study == manifest.name]


def open_for_shards(machine: Machine, study: FrozenStudy, shards: int) -> str:
    """Open a run for this many shards to share, and return its id.

    Were shards to ask for a new run themselves, one that is started again would ask for yet another.
    """
    run = claim_run(machine, study, runs_of(machine, study.manifest)).run.id
    agree_on_split(machine.catalog.backend, run, shards)
    return run


def frozen_copy(
    machine: Machine, study: Study, shared: bool = False, source: Evidence | None = None
) -> FrozenStudy:
    """Freeze the study, or find its existing freeze, and trust that on this machine."""
    digest = freeze(machine, study, store_inputs(machine, study), shared, source)
    # Before any claim, so that a crash cannot leave a run that its own machine takes for a stranger's.
    machine.scratch.trust(digest)
    return FrozenStudy(digest, machine.catalog.study_objects(study.manifest.name))


def claim_run(
    machine: Machine,
    study: FrozenStudy,
    known: Sequence[Run],
    trial: tuple[int, ...] | None = None,
    source: Evidence | None = None,
) -> Evidence:
    """Try the study's CLIs, and then open a run. `known` are its runs as they were before the freeze."""
    catalog, name = machine.catalog, study.manifest.name
    # Before the claim, so that a study that must be mended has no open run.
    require_working_tools(machine, study)
    same_inputs = catalog.freezes(name, study.inputs.digest())
    replicates = study.freeze.replication.bundle if study.freeze.replication else None
    earlier = [
        run for run in known if run.freeze in same_inputs or (replicates and run.replicates == replicates)
    ]
    reuse = plan_reuse(catalog, study, source) if source else None
    evidence = catalog.open_run(
        catalog.claim_run(name, study.digest, known, earlier, trial, replicates, reuse)
    )
    if evidence.run.trial != trial or not _reuses(evidence.run, source):
        raise NotReadyError(f"Another supervisor has just claimed run {evidence.run.id}. Try again.")
    return evidence


def choose_blocks(manifest: Manifest, count: int | None, tasks: Sequence[str]) -> tuple[int, ...]:
    """The first blocks of the seeded schedule: one for each named task, then more up to `count`."""
    schedule, ids = make_schedule(manifest), [task.id for task in manifest.tasks]
    for task in tasks:
        if task not in ids:
            raise InputError(f"The study has no task {task}. {suggest(task, ids)}")
    fitting = [n for n, block in enumerate(schedule) if not tasks or set(tasks) & set(block.chains[0].tasks)]
    named = dict.fromkeys(next(n for n in fitting if task in schedule[n].chains[0].tasks) for task in tasks)
    chosen = list(named | dict.fromkeys(fitting))[: max(len(named), count or (0 if tasks else TRIAL_BLOCKS))]
    return tuple(sorted(chosen))


def _changed(evidence: Evidence, study: Study, inputs: Inputs) -> InputError:
    changed = changed_files(evidence.study.inputs, inputs, evidence.objects) or [study.path.name]
    listing = first_few(changed, 10)
    return InputError(
        f"Run {evidence.run.id} of this study is still open, and these changed since its freeze: {listing}.\n"
        f"Continue it from its frozen copy with `sealrun resume {evidence.run.id}`, "
        "or start another with --new."
    )


def require_trust(machine: Machine, evidence: Evidence, consent: Consent) -> None:
    """Raises `InputError` for a freeze from another machine, unless `consent` allows all that it would do."""
    study = evidence.study
    if machine.scratch.trusts(study.digest):
        return
    providers, hosts = study.manifest.providers.values(), study.manifest.hosts()
    if lacking := consent.lacks(providers, hosts):
        would = "; ".join(
            [f"use the image {study.freeze.image.reference}", *sendings(providers), *reachings(hosts)]
        )
        raise InputError(
            f"Run {evidence.run.id} was frozen on another machine. Continuing it would {would}.\n"
            f"If that is what you want, add {lacking}, or use `sealrun run` on your own copy of the study."
        )
    machine.scratch.trust(study.digest)
