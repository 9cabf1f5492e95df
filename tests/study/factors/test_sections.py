import pytest

from sealrun.study.factors.sections import Outline

HEAD = "---\ntitle: x\n# a comment\n---\nIntro\n# Title\n"
ONE = "## One\n```sh\n## not a heading\n```\n> ## quoted\n\n### Inner\ntext\n\n"
TWO = "Größe\n-----\n    ## code\n\n"
LAST = "## One ##\nend"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
def test_a_file_splits_alike_however_it_was_saved(encoding, ending):
    whole = (HEAD + ONE + TWO + LAST).replace("\n", ending)
    outline = Outline(whole.encode(encoding), "AGENTS.md")
    one, two, last = outline.main_sections()
    assert (one.heading, two.heading, last.heading) == ("One", "Größe", "One")
    assert outline.without([]) == whole.encode()
    assert outline.without([two]) == (HEAD + ONE + LAST).replace("\n", ending).encode()
    assert outline.without([one, two, last]) == HEAD.replace("\n", ending).encode()


def test_an_underlined_heading_does_not_swallow_the_text_that_comes_to_stand_above_it():
    outline = Outline(b"Intro\n# A\n\nB\n===\n", "f")
    assert outline.without(outline.sections[:1]) == b"Intro\n\nB\n===\n"


def test_a_section_ends_at_a_higher_heading():
    outline = Outline(b"## A\n## B\n# Appendix\nkept\n", "f")
    assert outline.without(outline.main_sections()) == b"# Appendix\nkept\n"
