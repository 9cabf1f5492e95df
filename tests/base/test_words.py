import pytest

from sealrun.base.words import holds, words_of

PASSAGE, QUESTION = "I planted three pear trees behind the shed.", "How many pear trees did I plant?"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("User has planted three pear trees behind a shed in March.", True),
        ('{"text": "Notes:\\nThree pear trees,\\nbehind the shed"}', True),
        ("No results for: How many pear trees did I plant?", False),
        ("three " + "other words " * 20 + "pear trees " + "other words " * 20 + "shed", False),
        ("", False),
    ],
)
def test_a_passage_is_found_reworded_but_not_scattered_or_in_the_question(text, found):
    assert holds(words_of(text), PASSAGE, QUESTION) is found


@pytest.mark.parametrize(
    ("text", "passage", "answer"),
    [
        (
            "My best time in the charity run is 27 minutes.",
            "My best time in the charity run is 25 minutes.",
            "",
        ),
        ("I moved the tomato seedlings.", "I moved the tomato seedlings to the balcony.", "On the balcony"),
    ],
)
def test_a_text_that_lacks_the_answer_itself_lacks_the_passage(text, passage, answer):
    assert [holds(words_of(each), passage, "Well?", answer) for each in (text, passage)] == [False, True]
