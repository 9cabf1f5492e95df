"""The commands that freeze a study, and start, continue or end its runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sealrun import api
from sealrun.cli import options
from sealrun.cli.guide import Group, Next
from sealrun.cli.options import consent_of, context_of
from sealrun.cli.output import emit, emit_results, require_met, say
from sealrun.cli.session import Session
from sealrun.errors import PAUSED

if TYPE_CHECKING:
    from sealrun.scoring.document import Results

group = Group("Run")


@group.guided("run my-study --jobs 4")
def run(
    study: options.Study,
    jobs: options.Jobs = None,
    new: Annotated[bool, typer.Option("--new", help="Start another run, even if one is open.")] = False,
    reuse: Annotated[
        str | None, typer.Option(metavar="REF", help="Take over this run's chains whose inputs are the same.")
    ] = None,
    with_images: Annotated[
        bool, typer.Option("--with-images", help="Keep the images in the bundle too.")
    ] = False,
    shard: Annotated[
        str | None, typer.Option(metavar="K/N", help="Run one of N parts. The last to end seals the run.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    require_decision: options.RequireDecision = False,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Freeze a study if need be, run it and seal it. Continues the study's open run if it has one."""
    context = context_of(store)
    loaded = api.plans.load(context, study)
    if require_decision:
        api.plans.require_rule(loaded.manifest, can_have_reviews=False)
    session = Session(context, as_json, key, is_repeated=shard is not None or cluster is not None)
    sealed = session.do(api.runs.run, loaded, jobs, new, with_images, shard, cluster, reuse)
    if require_decision and sealed.bundle:
        require_met(api.results.show(context.evidence(sealed.bundle)).decision)
    return _after(sealed)


@group.guided("resume latest")
def resume(
    ref: options.Ref,
    jobs: options.Jobs = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would happen.")] = False,
    require_decision: options.RequireDecision = False,
    trust: options.Trust = False,
    send_key: options.SendKey = None,
    hosts: options.AllowHost = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Continue an open run from its frozen copy."""
    from sealrun.cli.views.runs import show_forecast

    context = context_of(store)
    evidence = context.stored(ref)
    if require_decision:
        api.plans.require_rule(evidence.study.manifest, can_have_reviews=evidence.bundle is not None)
    if dry_run:
        emit(api.runs.forecast(context, evidence), as_json, show_forecast)
        return ["show" if evidence.bundle else "resume", evidence.run.id]
    sealed = Session(context, as_json, key).do(
        api.runs.resume, evidence, jobs, consent_of(trust, send_key, hosts)
    )
    if require_decision:
        require_met(api.results.show(context.evidence(sealed.bundle or sealed.run)).decision)
    return _after(sealed)


@group.guided("trial my-study --blocks 2", "run {study}")
def trial(
    study: options.Study,
    blocks: Annotated[int | None, typer.Option(min=1, help="How many blocks. Default: 3.")] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A block with this task. May be repeated.")
    ] = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Run a few blocks as a diagnostic, and estimate the whole study's tokens, cost and time."""
    context = context_of(store)
    Session(context, as_json).do(api.runs.trial, api.plans.load(context, study), jobs, blocks, task or [])


@group.guided("freeze my-study --sign ~/.ssh/id_ed25519")
def freeze(
    study: options.Study,
    key: options.Sign = None,
    timestamp: Annotated[
        str | None, typer.Option(metavar="URL", help="An RFC 3161 authority, to prove the freeze's time.")
    ] = None,
    ci_receipt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CI job's record, attached as a claim.")
    ] = None,
    with_images: Annotated[
        bool, typer.Option("--with-images", help="Put the images in the store, for other machines.")
    ] = False,
    shards: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10_000, help="Also open a new run, for N shards.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Default: a folder in artifacts/registrations."),
    ] = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Pin a study's inputs, images and schedule, and write its registration. `run` then uses this freeze."""
    context = context_of(store)
    loaded = api.plans.load(context, study)
    done = api.freezes.freeze(context, loaded, key, timestamp, ci_receipt, with_images, shards, output)
    emit(done, as_json, f"Freeze {done.freeze}")
    return ["run", str(study), *(["--shard", f"1/{shards}"] if shards else [])]


@group.guided('retry latest --reason "The provider was down."')
def retry(
    ref: options.Ref,
    reason: Annotated[str, typer.Option(help="Why, for the record.")] = "the operator asked for it",
    jobs: options.Jobs = None,
    trust: options.Trust = False,
    send_key: options.SendKey = None,
    hosts: options.AllowHost = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Run errored episodes again from their starting snapshots. Every attempt stays in the record."""
    context, consent = context_of(store), consent_of(trust, send_key, hosts)
    evidence = context.stored(ref)
    return _after(Session(context, as_json, key).do(api.runs.retry, evidence, jobs, reason, consent))


@group.guided('abandon latest --reason "The budget is spent."')
def abandon(
    ref: options.Ref,
    reason: Annotated[str, typer.Option(help="Why, for the record.")],
    trust: options.Trust = False,
    send_key: options.SendKey = None,
    hosts: options.AllowHost = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Seal an open run as incomplete. Open calls are stored first, and nothing new is started."""
    context, consent = context_of(store), consent_of(trust, send_key, hosts)
    evidence = context.stored(ref)
    return _after(Session(context, as_json, key).do(api.runs.abandon, evidence, reason, consent))


@group.guided("merge shard-1 shard-2 --store merged")
def merge(
    stores: Annotated[list[str], typer.Argument(metavar="STORE", help="The shards' stores.")],
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Join the runs of shards from their own stores into this one, and seal it. Needs no Docker."""
    context = context_of(store)
    signing = api.sharing.Signing(context, key)
    document, pause = api.runs.merge(context, stores)
    emit_results(api.results.show(context.evidence(document.run)), as_json)
    if pause:
        say(f"Run {document.run} stays open, since {pause}. Run them, and merge their stores too.", "yellow")
        raise typer.Exit(PAUSED)
    signing.sign(document.bundle)
    api.runs.note_reported(context, document)
    return ["verify", document.run]


@group.guided("rerun their-study.zip --base-url https://api.openai.com/v1 --key-env OPENAI_API_KEY")
def rerun(
    ref: options.Ref,
    base_url: Annotated[str | None, typer.Option(help="Your provider, for every arm.")] = None,
    key_env: Annotated[str | None, typer.Option(help="The variable that holds its key.")] = None,
    added: Annotated[
        Path | None, typer.Option("--with", help="A file with your `providers`, by name.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Ask for this model instead.")] = None,
    jobs: options.Jobs = None,
    trust: options.Trust = False,
    hosts: options.AllowHost = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Run a bundle's frozen study again, live, with your own provider, as a replication."""
    context = context_of(store)
    original, session = context.evidence(ref), Session(context, as_json)
    document = session.do(
        api.runs.rerun, original, base_url, key_env, added, model, jobs, consent_of(trust, None, hosts)
    )
    return ["compare", ref, document.run]


def _after(document: "Results") -> Next:
    if document.bundle is None:
        return ["show", document.run]
    is_unjudged = any(episode.status == "answered" for episode in document.episodes)
    return ["review" if is_unjudged else "verify", document.run]
