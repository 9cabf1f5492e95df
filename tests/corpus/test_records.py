"""Digests name bytes, so a record that is read and written again must not change."""

from sealrun.evidence.bundle import Bundle, Location, Run
from sealrun.evidence.catalog import Pointer
from sealrun.evidence.entries import Entry
from sealrun.evidence.publication import Publication
from sealrun.evidence.reviews import Terms
from sealrun.evidence.shards import Split
from sealrun.judging.proceedings import Outcome
from sealrun.judging.records import Packet
from sealrun.records import decode, encode
from sealrun.scoring.document import Results
from sealrun.study.freeze import Freeze, Opening, Repositories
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
