"""The published bundle of the study with a real model."""

import re

from tests.support.manual import TOP

BUNDLE = TOP / "artifacts/results/real-model.zip"


def test_it_verifies_and_the_guide_gives_its_figures(lab):
    assert lab.json("verify", BUNDLE)["ok"]
    results = lab.json("show", BUNDLE)
    rows = re.findall(
        r"^\|[^|]+\| (\d+) \| \d+ \|.*\| (\d+) \|$", (TOP / "docs/guides/memory.md").read_text(), re.M
    )
    found = [
        (results["arms"][e["arm"]]["passed"], round(e["using"]["tokens"])) for e in results["memory"]["arms"]
    ]
    assert [tuple(map(int, row)) for row in rows] == found
    assert (results["scripted"], results["design"]["clusters"]) == (False, 42)
