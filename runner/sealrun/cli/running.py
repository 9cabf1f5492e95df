"""The commands that plan and run a study. Each imports what it needs, so that --help stays quick."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun.cli import options
from sealrun.cli.deciding import RequireDecision, require_met_by, require_rule
from sealrun.cli.freezing import sign_with, signer_of
from sealrun.cli.guide import Next
from sealrun.cli.options import consent_of
from sealrun.errors import InputError

if TYPE_CHECKING:
    from sealrun.supervisor.running.supervisor import Ended


def plan(study: options.Study, as_json: options.Json = False, store: options.Store = None) -> Next:
    """Validate a study, and show its schedule and the most calls that it can make. Needs no Docker."""
    from sealrun.cli.output import emit
    from sealrun.cli.setup import read_study
    from sealrun.report.content.plan import make_plan
    from sealrun.report.terminal.plan import show_plan

    loaded = read_study(study)
    emit(make_plan(loaded), as_json, show_plan)
    has_commands = any(check.run for task in loaded.manifest.tasks for check in task.checks)
    return ["validate" if has_commands else "run", str(study)]


def run(
    study: options.Study,
    jobs: options.Jobs = None,
    new: Annotated[bool, typer.Option("--new", help="Start another run, even if one is open.")] = False,
    with_images: Annotated[
        bool, typer.Option("--with-images", help="Keep the images in the bundle too.")
    ] = False,
    shard: Annotated[
        str | None, typer.Option(metavar="K/N", help="Run one of N parts. The last to end seals the run.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    require_decision: RequireDecision = False,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Freeze a study if need be, run it and seal it. Continues the study's open run if it has one."""
    from sealrun.cli.session import Session, after_run
    from sealrun.cli.setup import read_study
    from sealrun.evidence.shards import Shard
    from sealrun.supervisor.distributed.cluster import run_on_cluster
    from sealrun.supervisor.operations import run_shard, run_study

    if shard is not None and cluster is not None:
        raise InputError("--shard and --cluster are two ways to divide a run. Give only one.")
    if shard is not None and new:
        raise InputError("Each shard would start a run. Open one for all: sealrun freeze STUDY --shards N")
    operation: Callable[..., Ended] = run_study
    if shard is not None:
        operation = partial(run_shard, shard=Shard.parse(shard))
    elif cluster is not None:
        operation = partial(run_on_cluster, address=cluster)
    loaded = read_study(study)
    if require_decision:
        require_rule(loaded.manifest, can_have_reviews=False)
    signer = signer_of(key)
    sealed = Session(store, as_json, is_divided=operation is not run_study).do(
        lambda machine, watcher: operation(machine, loaded, watcher, jobs, new, with_images)
    )
    sign_with(signer, store, freeze=sealed.freeze, bundle=sealed.bundle)
    if require_decision and sealed.bundle:
        require_met_by(sealed, store)
    return after_run(sealed)


def resume(
    ref: options.Ref,
    jobs: options.Jobs = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would happen.")] = False,
    require_decision: RequireDecision = False,
    trust: options.Trust = False,
    send_key: options.SendKey = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Continue an open run from its frozen copy."""
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import emit
    from sealrun.cli.session import Session, after_run, show_forecast
    from sealrun.cli.setup import open_catalog
    from sealrun.supervisor.calls.scratch import Scratch
    from sealrun.supervisor.operations import resume_run
    from sealrun.supervisor.running.chain_status import forecast

    evidence = open_catalog(store).find_stored(ref)
    if require_decision:
        require_rule(evidence.study.manifest, can_have_reviews=evidence.bundle is not None)
    if dry_run:
        emit(forecast(evidence, Scratch(read_settings(store).scratch)), as_json, show_forecast)
        return ["show" if evidence.bundle else "resume", evidence.run.id]
    signer = signer_of(key)
    sealed = Session(store, as_json).do(
        lambda machine, watcher: resume_run(machine, evidence, watcher, jobs, consent_of(trust, send_key))
    )
    sign_with(signer, store, freeze=sealed.freeze, bundle=sealed.bundle)
    if require_decision:
        require_met_by(sealed, store)
    return after_run(sealed)


def retry(
    ref: options.Ref,
    reason: Annotated[str, typer.Option(help="Why, for the record.")] = "the operator asked for it",
    jobs: options.Jobs = None,
    trust: options.Trust = False,
    send_key: options.SendKey = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Run errored episodes again from their starting snapshots. Every attempt stays in the record."""
    from sealrun.cli.session import Session, after_run
    from sealrun.cli.setup import open_catalog
    from sealrun.supervisor.operations import retry_run

    evidence = open_catalog(store).find_stored(ref)
    signer = signer_of(key)
    sealed = Session(store, as_json).do(
        lambda machine, watcher: retry_run(
            machine, evidence, watcher, jobs, reason, consent_of(trust, send_key)
        )
    )
    sign_with(signer, store, freeze=sealed.freeze, bundle=sealed.bundle)
    return after_run(sealed)


def abandon(
    ref: options.Ref,
    reason: Annotated[str, typer.Option(help="Why, for the record.")],
    trust: options.Trust = False,
    send_key: options.SendKey = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Seal an open run as incomplete. Open calls are stored first, and nothing new is started."""
    from sealrun.cli.session import Session, after_run
    from sealrun.cli.setup import open_catalog
    from sealrun.supervisor.operations import abandon_run

    evidence = open_catalog(store).find_stored(ref)
    signer = signer_of(key)
    sealed = Session(store, as_json).do(
        lambda machine, watcher: abandon_run(machine, evidence, watcher, reason, consent_of(trust, send_key))
    )
    sign_with(signer, store, freeze=sealed.freeze, bundle=sealed.bundle)
    return after_run(sealed)
