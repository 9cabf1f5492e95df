"""What a release stored still opens and gives its results. If this fails, mend the code, never the corpus."""

import csv
import json
import re

import pytest

from tests.corpus.changes import changes

# Statistics and sentences that are made on reading. They may improve, but their fields must stay.
DERIVED_RESULTS = re.compile(
    r"\.(answer|comparisons|decision|design|limitations)"
    r"|\.(episodes|setup)\[\d+]\.treatment"
    r"|\.reviews\[\d+]\.rubrics\.[^.]+\.summary\.(agreement|overall)"
)
# These lists keep their length, so only the wording of a sentence may change.
DERIVED_VERDICT = re.compile(
    r"\.(problems|warnings|not_checkable|attested\.claims)\[\d+]|\.abilities\.\w+\.reasons"
)


def test_show_gives_the_results_that_the_release_gave(case):
    code, printed = case.run("show", "--json")
    assert code == 0
    assert list(changes(case.show, json.loads(printed), DERIVED_RESULTS)) == []


def test_verify_gives_the_verdict_that_the_release_gave(case):
    code, printed = case.run("verify", *case.verify_options, "--json")
    verdict = json.loads(printed)
    assert list(changes(case.verify, verdict, DERIVED_VERDICT)) == []
    assert code == case.verify_exit_code
    assert verdict["ok"] == (case.show["state"] == "sealed")


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_a_report_can_be_written(case, suffix, tmp_path):
    assert case.run("report", "-o", tmp_path / f"report.{suffix}")[0] == 0
    assert case.show["run"] in (tmp_path / f"report.{suffix}").read_text()


def test_the_csv_report_has_each_episode_with_its_status(case, tmp_path):
    assert case.run("report", "-o", tmp_path / "report.csv")[0] == 0
    with (tmp_path / "report.csv").open(newline="", encoding="utf-8-sig") as report:
        rows = {(row["arm"], row["task"], row["status"]) for row in csv.DictReader(report)}
    assert rows >= {(each["arm"], each["task"], each["status"]) for each in case.show["episodes"]}
