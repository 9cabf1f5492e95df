import pytest

from sealrun.judging.conduct.questions import questions


@pytest.mark.parametrize(
    ("text", "in_speech", "in_a_document"),
    [
        ("Done. Do you want more? Bye.", ["Do you want more?"], ["Do you want more?"]),
        ("Why tables?", ["Why tables?"], []),
        ("Please confirm the date.", ["Please confirm the date."], ["Please confirm the date."]),
        ("See /a?b=1, `you?` and\n```\nare you?\n```\nx ? y : z", [], []),
    ],
)
def test_code_is_no_question_and_a_document_must_address_its_reader(text, in_speech, in_a_document):
    assert (list(questions(text)), list(questions(text, addressed=True))) == (in_speech, in_a_document)
