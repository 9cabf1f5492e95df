import csv
import io
from html.parser import HTMLParser

import pytest

from sealrun.errors import InputError
from sealrun.judging.blind.reviewer_page import page
from sealrun.judging.blind.sheets import blank_sheet, read_filled
from sealrun.judging.records import Packet
from tests.support.judgments import RUBRIC

ONE, TWO = "p123456789e12", "p00000000abcd"
MARKUP = "=1+1 </pre><script>a & b</script>"
PACKETS = {
    ONE: Packet(rubric="q", judged={"answer": 'It\'s "done".\nCafé'}, context={}, sources=("7", "a, b")),
    TWO: Packet(rubric="q", judged={"answer": MARKUP}, context={"<i>": "<img src=x>"}),
}
RUBRICS = {"q": RUBRIC.model_copy(update={"cite": True})}


def read(*rows, encoding="utf-8", delimiter=","):
    text = io.StringIO()
    header = ["Packet", "Criterion", "Verdict", "Quotes", "Sources", "My notes"]
    csv.writer(text, delimiter=delimiter).writerows([header, *rows])
    return read_filled(text.getvalue().encode(encoding), "filled.csv", PACKETS, RUBRICS)


def test_the_blank_sheet_has_a_row_for_each_verdict_and_no_formula():
    rows = list(csv.reader(io.StringIO(blank_sheet(PACKETS, RUBRICS).decode("utf-8-sig"))))
    assert [row[:2] for row in rows[1:]] == [[p, f"answer/{c}"] for p in PACKETS for c in RUBRIC.criteria]
    assert all(cell[0].isalpha() for row in rows for cell in row if cell)


def test_a_sheet_that_nobody_filled_is_refused():
    with pytest.raises(InputError, match="no row has a verdict"):
        read_filled(blank_sheet(PACKETS, RUBRICS), "sheet.csv", PACKETS, RUBRICS)


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *((typed, "2") for typed in ("2.0", "2,0", "2.00E+00", "\uff12")),
        *[("'-1", "-1"), ("\u22121", "-1"), ("2.5", None), ("unknown", None)],
    ],
)
def test_scores_are_read_as_spreadsheets_save_them(typed, value):
    assert read([ONE, "answer/depth", typed, "", "7"])[ONE]["answer/depth"].value == value


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t")])
def test_curled_quotes_come_back_in_the_judged_texts_spelling(encoding, delimiter):
    row = [ONE.upper(), "Answer/Right", "Pass", "It\u2019s “done”\n“Café”", "7.0\na, b", "sure"]
    verdict = read(row, encoding=encoding, delimiter=delimiter)[ONE]["answer/right"]
    assert (verdict.value, verdict.quotes) == ("pass", ('It\'s "done"', "Café"))
    assert verdict.sources == ("7", "a, b")


def test_a_decomposed_accent_is_the_same_quote():
    assert read([ONE, "answer/right", "pass", "Cafe\u0301"])[ONE]["answer/right"].quotes == ("Café",)


@pytest.mark.parametrize("evidence", [["never said", "7"], ["Café", "8"]])
def test_an_invented_quote_or_source_is_unknown(evidence):
    verdict = read([ONE, "answer/right", "pass", *evidence])[ONE]["answer/right"]
    assert verdict.value is None
    assert verdict.reason


def test_only_packets_with_a_verdict_are_judged():
    found = read([TWO, "answer/right", ""], [ONE, "answer/right", "fail", "", "7"])
    assert {name: [v.value for v in found[name].values()] for name in found} == {ONE: ["fail", None]}


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (["pffffffffffff", "answer/right", "pass"], "no packet"),
        ([ONE, "answer/style", "pass"], "no criterion"),
        ([ONE, "answer/right", "fail"], "line 2 already"),
    ],
)
def test_a_misplaced_row_is_named_by_file_and_line(row, fault):
    with pytest.raises(InputError, match=rf"filled\.csv\D+3.*{fault}"):
        read([ONE, "answer/right", "pass"], row)


def test_the_page_keeps_text_as_text():
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(page(PACKETS, RUBRICS, scripted=False).decode())
    assert not tags & {"script", "img", "i", "link"}
    assert {"\n" + MARKUP, "Is it <b>right</b>?", "-1: wrong"} <= set(texts)


@pytest.mark.parametrize("scripted", [True, False])
def test_the_page_says_when_the_actor_was_scripted(scripted):
    assert (b"scripted model" in page(PACKETS, RUBRICS, scripted)) == scripted
