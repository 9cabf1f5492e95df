import runpy

import pytest

from sealrun.base import bundled

PROGRAM = runpy.run_path(str(bundled.folder("images") / "locomo/locomo_f1.py"))
# As NLTK 3.9 stems them.
STEMS = """dying:die ties:tie ponies:poni caresses:caress days:day cried:cri agreed:agre hopping:hop
hoping:hope falling:fall happy:happi relational:relat radically:radic biology:biolog hopefully:hope
adoption:adopt opinion:opinion controlling:control rate:rate cease:ceas is:is ages:age"""


def test_words_are_stemmed_as_the_benchmark_stems_them():
    expected = dict(pair.split(":") for pair in STEMS.split())
    assert {word: PROGRAM["stem"](word) for word in expected} == expected


@pytest.mark.parametrize(
    ("answer", "kind", "right", "score"),
    [
        ("She was painting the sunsets!", "single-hop", "painted a sunset", 2 / 3),
        ("", "temporal", "2022", 0),
        ("swimming, pottery", "multi-hop", "pottery, camping, swims", 2 / 3),
        ("Likely no", "open-domain", "likely no; she prefers art", 1),
        ("That is Not Mentioned.", "adversarial", "", 1),
        ("I do not know.", "adversarial", "", 0),
    ],
)
def test_each_type_is_scored_by_its_own_rule(answer, kind, right, score):
    assert PROGRAM["score"](answer, kind, right) == pytest.approx(score)
