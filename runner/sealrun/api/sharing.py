"""Signs, publishes, exports and copies bundles."""

from pathlib import Path

from sealrun.api.context import Context
from sealrun.errors import InputError
from sealrun.evidence.attestations.signatures import Signer
from sealrun.evidence.run_evidence import Evidence
from sealrun.publish import export as exports
from sealrun.publish import transfer
from sealrun.publish.publish import publish as seal_redacted
from sealrun.verify import abilities as bundle_abilities

Transfer = transfer.Transfer

export = exports.export
require_exportable_to = exports.require_exportable_to
abilities = bundle_abilities.abilities


class Signing:
    """Signs what an operation seals, or with no key does nothing.

    Make it before the work starts, since it raises `InputError` for a key that cannot sign.
    """

    def __init__(self, context: Context, key: Path | None) -> None:
        self._context, self._signer = context, Signer(key) if key else None

    def sign(self, bundle: str | None, freeze: str | None = None) -> None:
        """Attach a signature to each digest that is given."""
        for what, digest in (("freeze", freeze), ("bundle", bundle)):
            if self._signer and digest:
                try:
                    self._signer.sign(self._context.catalog().backend, digest)
                except InputError as error:
                    later = f"sealrun sign {bundle} --key KEY"
                    raise InputError(f"{error}\nThe bundle is sealed. Sign it with: {later}") from None
                self._context.say(f"Signed the {what} {digest}")


def sign(context: Context, ref: str, key: Path) -> None:
    """Sign a bundle that is in the store. Raises `InputError` for an open run."""
    evidence = context.stored(ref)
    if evidence.bundle_digest is None:
        raise InputError(
            f"Run {evidence.run.id} is still open, so it has no bundle to sign. "
            f"Finish it with: sealrun resume {evidence.run.id} --sign {key}"
        )
    Signing(context, key).sign(evidence.bundle_digest)


def publish(context: Context, ref: str, patterns: list[str]) -> Evidence:
    """Seal a redacted copy of a bundle, also without this machine's paths and what `patterns` match."""
    catalog = context.catalog()
    places = (Path(catalog.backend.location), context.settings.scratch)
    # A folder such as /tmp is in every container too.
    paths = [str(place) for place in places if place.is_absolute() and len(place.parts) > 2]
    return seal_redacted(catalog, ref, patterns, paths)


def copy(source: Context, ref: str, target: Context, progress: transfer.Progress, repair: bool) -> Transfer:
    """Push or pull: copy a bundle between stores. `progress` is given a stage, and bytes done and in all."""
    from sealrun.store.backends.s3 import S3Backend

    evidence, catalog = source.evidence(ref), target.catalog()
    done = transfer.transfer(evidence, catalog, progress, repair)
    if isinstance(catalog.backend, S3Backend):
        done = done.model_copy(update={"versions": catalog.backend.versions})
    for warning in done.warnings:
        target.say(f"warning: {warning}")
    return done
