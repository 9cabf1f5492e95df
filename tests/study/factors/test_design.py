from itertools import combinations

import pytest

from sealrun.study.factors.design import confounded, mixes, named_mixes

NAMES = "abcdefghijklmno"


@pytest.mark.parametrize("opposites", [False, True])
@pytest.mark.parametrize("count", range(1, 16))
def test_a_design_is_balanced_and_names_all_that_it_confounds(count, opposites):
    names = NAMES[:count]
    found = mixes(names, opposites)
    signs = {name: [1 if name in mix else -1 for mix in found] for name in names}

    def total(*factors):
        return sum((-1) ** row.count(-1) for row in zip(*map(signs.get, factors), strict=True))

    assert found[0] == ()
    assert opposites or len(found) == (2**count if count <= 4 else 8 if count <= 7 else 16)
    assert not any(total(*some) for size in (1, 2) for some in combinations(names, size))
    pairs = {name: [pair for pair in combinations(names, 2) if total(name, *pair)] for name in names}
    assert confounded(names, opposites) == {name: each for name, each in pairs.items() if each}


def test_the_arms_that_freezes_rely_on_stay_as_they_are():
    assert list(named_mixes("ab")) == ["base", "a", "b", "a+b"]
    assert list(map("".join, mixes("abcdefg"))) == [
        "",
        "adef",
        "bdeg",
        "abfg",
        "cdfg",
        "aceg",
        "bcef",
        "abcd",
    ]
    assert list(named_mixes(["a" * 30, "b" * 30])) == ["base", "a" * 30, "b" * 30, "mix-3"]
