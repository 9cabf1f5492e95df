import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealrun.report.files.spreadsheet import to_csv


def cells(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@pytest.mark.parametrize("lead", ["", " ", "\u00a0 ", "\u3000", "\u200b", "\ufeff"])
@pytest.mark.parametrize("sign", "=+-@\uff1d\uff0b\uff0d\uff20")
def test_a_formula_becomes_text_in_a_header_and_in_a_cell(lead, sign):
    text = f"{lead}{sign}SUM(A1)"
    assert cells(to_csv([{text: text}])) == [[f"'{text}"], [f"'{text}"]]


def test_numbers_stay_numbers_and_unknown_is_empty():
    row = {
        "a": -1.5,
        "b": 0,
        "c": None,
        "d": False,
        "e": "-1",
        "f": 'a - b = "c",\nd',
        "g": "\tx",
        "h": "\rx",
    }
    assert cells(to_csv([row]))[1] == ["-1.5", "0", "", "false", "'-1", row["f"], "'\tx", "\\rx"]


@given(st.text('=+-@\uff1d;,"\t\r\n a\x00\x1b', max_size=12), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(text, delimiter):
    for row in cells(to_csv([{"id": "x", "response": text}]), delimiter):
        assert not [c for c in row if unicodedata.normalize("NFKC", c).lstrip().startswith(tuple("=+-@"))]


def test_a_cell_fits_in_a_spreadsheet():
    ((cell,),) = cells(to_csv([{"response": "\U0001f600" * 40_000}]))[1:]
    assert len(cell.encode("utf-16-le")) // 2 < 32_767
    assert cell.endswith("[24,000 more characters]")
