"""The command that makes a bundle fit to share."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from sealrun.cli import options
from sealrun.cli.freezing import sign_with, signer_of
from sealrun.cli.guide import Next

Patterns = Annotated[
    list[str] | None,
    typer.Option("--pattern", metavar="REGEX", help="Remove what this matches too. May be repeated."),
]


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
    """Seal a copy with the same results, and no reasoning, credentials, identity, vendor prompts or HOME."""
    from sealrun.base.settings import read_settings
    from sealrun.cli.output import emit, say
    from sealrun.cli.setup import open_catalog
    from sealrun.publish.export import export, require_exportable_to
    from sealrun.publish.publish import publish as seal_copy
    from sealrun.report.content.presented import present
    from sealrun.report.terminal.abilities import ability_lines
    from sealrun.report.terminal.results import show_results
    from sealrun.verify.abilities import abilities

    if target:
        require_exportable_to(target)
    catalog, signer = open_catalog(store), signer_of(key)
    places = (Path(catalog.backend.location), read_settings(store).scratch)
    # A folder such as /tmp is in every container too.
    paths = [str(place) for place in places if place and place.is_absolute() and len(place.parts) > 2]
    public = seal_copy(catalog, ref, patterns or (), paths)
    emit(present(public), as_json, show_results)
    removals = public.publication.removals if public.publication else ()
    counts = Counter(kind for removal in removals for kind in removal.kinds)
    say(f"Published as {public.bundle_digest}. Export or push that digest: the store holds the original too.")
    say(f"Objects changed, by kind: {', '.join(f'{kind} {n:,}' for kind, n in sorted(counts.items()))}.")
    for line in ability_lines(abilities(public)):
        say(line)
    sign_with(signer, store, bundle=public.bundle_digest)
    if target is None:
        return ["export", str(public.bundle_digest), "-o", f"{public.run.study}.zip"]
    say(f"Exported it to {export(public, target).path}. Read it before you share it.")
    return ["report", str(target), "-o", "report.html"]
