"""A table is built once, and the terminal, Markdown and HTML all draw it."""

import io
import re
from pathlib import Path

import pytest
from rich.console import Console, Group

from sealrun.evidence.exports import open_export
from sealrun.report import content
from sealrun.report.content.presented import present
from sealrun.report.content.tables.model import Cell, Episodes, Table
from sealrun.report.content.tables.sections import Section
from sealrun.report.files import markdown
from sealrun.report.html import page
from sealrun.report.terminal import results
from tests.support.manual import TOP

HOSTILE = "<b>[red]|\x1b"


def fruit(document):
    first = Episodes("the first", [document.episodes[0].id])
    rows = [[HOSTILE, Cell("7", first), "ripe", ""], ["pear", "8", "hard", ""]]
    headers = ["name", "weight", "state", "unused"]
    yield Table("Fruit", headers, rows, summary=HOSTILE, notes=[HOSTILE], details=["state"], most_rows=1)


@pytest.fixture(scope="module")
def drawn():
    evidence = open_export(TOP / "artifacts/reference/format-1.zip")
    document, console = present(evidence), Console(file=io.StringIO(), width=80)
    with pytest.MonkeyPatch.context() as patch:
        for module in (results, markdown, page):
            patch.setattr(module, "SECTIONS", [Section("fruit", "Orchard", [fruit])])
        console.print(Group(*results.show_results(document)))
        return (
            console.file.getvalue(),
            markdown.render_markdown(document),
            page.render_html(evidence, document),
        )


def test_a_listed_table_appears_in_all_three_with_its_text_inert(drawn):
    inert = (r"<b>[red]|\x1b", r"\<b\>\[red\]&#124;\\x1b", r"&lt;b&gt;[red]|\x1b")
    for text, escaped in zip(drawn, inert, strict=True):
        assert text.count(escaped) == 3
        assert "weight" in text
        assert "unused" not in text.partition("</main>")[0]


def test_only_the_terminal_leaves_out_details_and_later_rows(drawn):
    terminal, *files = drawn
    assert "--json has 1 more row." in terminal
    assert not re.search(r"\b(ripe|pear)\b", terminal)
    assert all(">pear<" in text or "| pear | 8 | hard |" in text for text in files)


def test_the_page_links_a_cell_to_its_episodes(drawn):
    number = re.search(r'<a href="#episodes\?set=(\d+)">7</a>', drawn[2])
    assert number
    assert '["the first",[0]]' in drawn[2]


def test_content_imports_nothing_that_draws():
    drawing = re.compile(r"^\s*(from|import) (rich|jinja2|sealrun\.report\.(terminal|html|files))\b", re.M)
    sources = Path(content.__file__).parent.rglob("*.py")
    assert [source.name for source in sources if drawing.search(source.read_text())] == []
