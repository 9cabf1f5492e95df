"""The published bundle of the study with a real model."""

import re

from playwright.sync_api import expect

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


def test_its_report_shows_what_was_written_and_what_reached_the_model(lab, visit):
    lab.cli("report", BUNDLE, "-o", "report.html")
    page = visit(lab.root / "report.html")
    for episode, words in {
        "whole-history/1/q29": "[session-1] user: I live in Valencia.",
        "mem0/1/q29": "Evidence, retrieved",
        "mem0/1/q29/setup:session-1": "State of the service memory",
    }.items():
        page.evaluate("(id) => { location.hash = `transcript?episode=default/${id}`; }", episode)
        expect(page.locator("#transcript-body")).to_contain_text(words)
