from sealrun.base.records import digest_of, encode
from sealrun.evidence.exports import open_export
from sealrun.scoring.results import results
from sealrun.verify.sealed import digest_in_pieces
from tests.support.manual import TOP

REFERENCE = TOP / "artifacts/reference/format-1.zip"


def test_results_hashed_in_pieces_have_the_digest_of_their_encoding():
    whole = results(open_export(REFERENCE))
    assert len(whole.episodes) > 1
    for changes in ({}, {"episodes": (), "setup": whole.episodes}, {"question": 'caf\xe9 "episodes":[]'}):
        document = whole.model_copy(update=changes)
        assert digest_in_pieces(document) == digest_of(encode(document))
