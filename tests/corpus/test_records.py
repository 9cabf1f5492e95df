"""Digests name bytes, so a record that is read and written again must not change."""

from sealrun.base.records import decode, encode
from sealrun.evidence.bundle import Bundle, Location, Run
from sealrun.evidence.catalog import Pointer
from sealrun.evidence.journals.entries import Entry
from sealrun.evidence.journals.review_entries import Terms
from sealrun.evidence.publication import Publication
from sealrun.evidence.shards import Split
from sealrun.judging.records import Packet
from sealrun.judging.review_state import Outcome
from sealrun.scoring.document import Results
from sealrun.study.frozen.freeze import Freeze, Opening, Repositories
from sealrun.verify.findings import Verdict
from tests.corpus.stored import records

# By format 1's names, which stay if a class is renamed.
CLASSES = {
    "Bundle": Bundle,
    "Entry": Entry,
    "Freeze": Freeze,
    "Location": Location,
    "Opening": Opening,
    "Outcome": Outcome,
    "Packet": Packet,
    "Pointer": Pointer,
    "Publication": Publication,
    "Repositories": Repositories,
    "Results": Results,
    "Run": Run,
    "Split": Split,
    "Terms": Terms,
    "Verdict": Verdict,
}


def test_every_stored_record_encodes_to_the_same_bytes(case):
    for kind, data in records(case):
        assert encode(decode(CLASSES[kind], data, kind)).decode() == data.decode(), kind
