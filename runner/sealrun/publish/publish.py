"""Seals a published bundle, and proves from the original that one was derived by the rules."""

from collections.abc import Sequence

from sealrun.base.records import decode, digest_of, encode, hex_of
from sealrun.errors import EvidenceError, InputError
from sealrun.evidence import keys
from sealrun.evidence.bundle import Location
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.closure import objects_of
from sealrun.evidence.run_evidence import Evidence
from sealrun.publish.derivation import Derivation, Recipe
from sealrun.study.frozen.rule_versions import CURRENT_RULES
from sealrun.verify.bundle import verify
from sealrun.verify.findings import Verdict


def publish(
    catalog: Catalog, ref: str, patterns: Sequence[str] = (), host_paths: Sequence[str] = ()
) -> Evidence:
    """Seal a redacted child of a bundle. The run's id goes on naming the original.

    Raises InputError if the run is open or a redaction would change a result, and EvidenceError if the
    original does not verify. Nothing is written in either case.
    """
    original = catalog.find(ref)
    if (parent := original.bundle_digest) is None:
        raise InputError(f"Run {original.run.id} is still open. Resume or abandon it, and then publish it.")
    if original.publication:
        raise InputError(f"{parent} is published already. To remove more, publish its original again.")
    if problems := verify(catalog, ref).problems:
        raise EvidenceError(f"Only a bundle that verifies can be published. {problems[0]}")
    # Only the holder of the original knows its bytes.
    salt = hex_of(digest_of(b"recipe" + original.objects.read(parent)))
    recipe = Recipe(salt=salt, patterns=tuple(patterns), host_paths=tuple(host_paths))
    public = Derivation(original, parent, recipe, CURRENT_RULES.redaction).evidence()
    assert public.bundle_digest is not None
    with original.objects.batch() as batch:
        batch.put(encode(recipe))
        previous = None
        for digest in original.objects.missing(objects_of(public)):
            previous = batch.put(public.objects.read(digest), like=previous)
    where = Location(run=original.run.id, study=original.run.study)
    original.backend.create(keys.location(public.bundle_digest), encode(where))
    return catalog.open_bundle(public.bundle_digest)


def with_derivation(verdict: Verdict, public: Evidence, original: Evidence) -> Verdict:
    """Add to a verdict whether deriving the published bundle from its original gives the same digest."""
    if problem := _derivation_problem(public, original):
        return verdict.model_copy(
            update={"ok": False, "derived": False, "problems": (*verdict.problems, problem)}
        )
    return verdict.model_copy(update={"derived": True})


def _derivation_problem(public: Evidence, original: Evidence) -> str | None:
    if public.bundle is None or public.publication is None:
        raise InputError("--original is for a published bundle, and this is not one.")
    parent, digest = public.bundle.parent, public.publication.recipe
    if parent is None or parent != original.bundle_digest:
        return f"derivation: it was published from {parent}, not from {original.bundle_digest}"
    if not original.objects.has(digest):
        raise InputError(
            "The patterns that it was published with stay in the store where `publish` ran. Verify it there."
        )
    recipe = decode(Recipe, original.objects.read(digest), f"The recipe {digest}")
    derived = Derivation(original, parent, recipe, public.publication.redaction).evidence().bundle_digest
    return None if derived == public.bundle_digest else f"derivation: its original gives {derived} instead"
