"""The log is printed only when it is asked for, and never among the results."""

import json

import pytest

from tests.support.lab import shell


@pytest.mark.parametrize(
    ("words", "times"),
    [("plan study", 0), ("-v plan study", 1), ("plan study --verbose", 1), ("-v plan -v study", 1)],
)
def test_verbose_logs_to_stderr_before_or_after_the_commands_name(lab, words, times):
    lab.write(actor=shell("true"))
    stdout, stderr = lab.cli(*words.split(), "--json")
    assert json.loads(stdout)["study"] == "lab"
    assert stderr.count("sealrun.api.plans: Read the study lab") == times
