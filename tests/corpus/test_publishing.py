"""Today's redaction rules publish what the release stored, and always in the same way."""

import pytest

from sealrun.actors.registry import adapter_for
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.journals.entries import Receipt
from sealrun.publish.derivation import Derivation, Recipe
from sealrun.store.backends.local import LocalBackend


@pytest.fixture(scope="module")
def agents(unpack):
    """The run of both agent CLIs, and its copy by version 2."""
    original = Catalog(LocalBackend(unpack("agents") / "store")).find("latest")
    recipe = Recipe(salt="0", patterns=(), host_paths=())
    return original, Derivation(original, original.bundle_digest, recipe, 2).evidence()


def events_of(evidence):
    for chain in evidence.study.chains:
        adapter = adapter_for(evidence.study.actors[chain.arm])
        receipts = (event for event in evidence.journal(chain).events if isinstance(event, Receipt))
        for digest in (digest for receipt in receipts for digest in receipt.traces.values()):
            turns = adapter.read_trace(evidence.objects.stream(digest)).turns
            yield from (event for turn in turns for event in turn.events if event.kind != "reasoning")


def test_the_adapters_claim_all_that_their_readers_use(agents):
    original, public = agents
    assert list(events_of(public)) == list(events_of(original)) != []


def test_version_2_gives_the_same_bundle_for_good(agents):
    """Else `verify --original` would fail on what is published. A changed rule needs a new version."""
    assert (
        agents[1].bundle_digest == "sha256:efd8ff7e9752cbe978f0b91e2268484c2b1c2c388157f50ad587abaa9bef8089"
    )
