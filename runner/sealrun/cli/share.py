"""The commands that make a bundle fit to share, and hand it over."""

from pathlib import Path
from typing import Annotated

import typer

from sealrun import api
from sealrun.cli import options
from sealrun.cli.guide import Group, Next
from sealrun.cli.options import context_of
from sealrun.cli.output import emit, emit_results, say
from sealrun.errors import InputError

group = Group("Share")

Patterns = Annotated[
    list[str] | None,
    typer.Option("--pattern", metavar="REGEX", help="Remove what this matches too. May be repeated."),
]
Url = Annotated[str, typer.Argument(metavar="URL", help="The other store: a folder or s3://bucket/prefix.")]
Repair = Annotated[bool, typer.Option("--repair", help="Add a good copy of each object that is damaged.")]


@group.guided("publish latest --pattern 'ACME-[0-9]+' -o my-study.zip")
def publish(
    ref: options.Ref,
    patterns: Patterns = None,
    target: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="PATH", help="Also export the copy there.")
    ] = None,
    key: options.Sign = None,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Seal a copy with the same results, and no reasoning, credentials, identity or vendor prompts."""
    from sealrun.cli.views.publication import publication_lines
    from sealrun.report.terminal.verification import ability_lines

    if target:
        api.sharing.require_exportable_to(target)
    context = context_of(store)
    signing = api.sharing.Signing(context, key)
    public = api.sharing.publish(context, ref, patterns or [])
    emit_results(api.results.show(public), as_json)
    say(f"Published as {public.bundle_digest}. Export or push that digest: the store holds the original too.")
    for line in publication_lines(public.publication) if public.publication else ():
        say(line)
    for line in ability_lines(api.sharing.abilities(public)):
        say(line)
    signing.sign(public.bundle_digest)
    if target is None:
        return ["export", str(public.bundle_digest), "-o", f"{public.run.study}.zip"]
    say(f"Exported it to {api.sharing.export(public, target).path}. Read it before you share it.")
    return ["report", str(target), "-o", "report.html"]


@group.guided("export latest -o my-study.zip", "verify {target}")
def export(
    ref: options.Ref,
    target: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="PATH", help="A new folder, or a .zip, .tar or .tar.gz file."),
    ],
    as_json: options.Json = False,
    store: options.Store = None,
) -> None:
    """Write a bundle as a self-contained BagIt folder or archive, which every reading command opens."""
    done = api.sharing.export(context_of(store).evidence(ref), target)
    emit(done, as_json, f"Exported {done.bundle} to {done.path}: {done.files:,} files, {done.size:,} bytes.")


@group.guided("sign latest --key ~/.ssh/id_ed25519", "verify {ref} --signers allowed_signers")
def sign(
    ref: options.Ref,
    key: Annotated[Path, typer.Option("--key", metavar="KEY", help=options.KEY_HELP)],
    store: options.Store = None,
) -> None:
    """Sign a bundle with your SSH key. The signature is detached, so the bundle's digest stays the same."""
    api.sharing.sign(context_of(store), ref, key)


@group.guided("push latest s3://my-bucket/studies")
def push(
    ref: options.Ref,
    url: Url,
    repair: Repair = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Copy a bundle to another store. Only what is missing is sent."""
    return ["verify", _copy(ref, store, _checked(url), repair, as_json), "--store", url]


@group.guided("pull latest s3://their-bucket/studies")
def pull(
    ref: options.Ref,
    url: Url,
    repair: Repair = False,
    as_json: options.Json = False,
    store: options.Store = None,
) -> Next:
    """Copy a bundle from another store, and check every byte of it."""
    return ["verify", _copy(ref, _checked(url), store, repair, as_json)]


def _checked(url: str) -> str:
    if not url:
        raise InputError("URL is empty. Name the other store: a folder or s3://bucket/prefix.")
    return url


def _copy(ref: str, source: str | None, target: str | None, repair: bool, as_json: bool) -> str:
    """Returns the bundle's digest."""
    from sealrun.cli.views.transfer import show_transfer, transfer_progress

    with transfer_progress() as progress:
        done = api.sharing.copy(context_of(source), ref, context_of(target), progress, repair)
    emit(done, as_json, show_transfer)
    return done.bundle
