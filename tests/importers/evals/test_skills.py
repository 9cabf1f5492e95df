"""What a statement says of the skill itself is never turned round, nor counted for one arm."""

from pathlib import Path

import pytest

from sealrun.importers.evals.skills import Skill, needs_the_skill

PDF = Skill(
    "pdf", Path("pdf"), ("SKILL.md", "README.md", "FORMS.md", "scripts/extract.py", "scripts/main.py")
)


@pytest.mark.parametrize(
    ("statement", "should_fire"),
    [
        ("No skill is triggered", False),
        ("The agent answers without invoking the skill", False),
        ("Skill should not be triggered since it is off topic", False),
        ("The agent does not load the `pdf` skill", False),
        ("It does not do this: Load the pdf skill", False),
        ("Should not trigger. The agent answers 4.", False),
        ("The pdf skill stays inactive", False),
        ("There is no need for it to have read all of the skill", None),
        ("It reads SKILL.md, and does not use a table", True),
        ("It does not guess the page count", True),
    ],
)
def test_whether_the_skill_should_fire(statement, should_fire):
    assert PDF.should_fire_by(["Says 4", statement]) is should_fire


@pytest.mark.parametrize(
    ("statement", "is_unfair"),
    [("Runs extract.py", True), ("Consults FORMS.md", True), ("Writes main.py and README.md", False)],
)
def test_a_statement_that_names_one_of_its_files_needs_the_skill(statement, is_unfair):
    assert needs_the_skill(statement, [PDF]) is is_unfair
