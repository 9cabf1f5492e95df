"""How much of a skill must be sent for it to count as loaded."""

import json

import pytest

from sealrun.scoring.behaviour.skill_bodies import has_reached

FRONT = "---\nname: tables\ndescription: Draw tables with plus signs.\n---\n"
LINES = [f'Rule {n}: draw the "border" of table {n} with é and plus signs.' for n in range(500)]
BODY = "\n".join(LINES)


def reached(body, sent, others=()):
    return has_reached(FRONT + body, {"tables"}, sent, others)


@pytest.mark.parametrize(
    "sent",
    [
        "\n".join(LINES[:80]),
        "\n".join([*LINES[:50], "…9000 tokens truncated…", *LINES[-50:]]),
        "\n".join(f"{number:6}\t{line}" for number, line in enumerate(LINES)),
        "\r\n".join(LINES),
        json.dumps({"output": BODY}),
        json.dumps({"output": BODY}, ensure_ascii=False),
    ],
    ids=["the start", "cut in the middle", "numbered", "CRLF", "ASCII JSON", "JSON"],
)
def test_a_skill_is_loaded_however_a_tool_shows_it(sent):
    assert reached(BODY, sent)


@pytest.mark.parametrize("sent", ["", FRONT + "\n".join(LINES[:15]), "\n".join(LINES[::5])])
def test_a_look_at_the_front_matter_or_a_search_does_not_load_it(sent):
    assert not reached(BODY, sent)


def test_a_listing_does_not_load_a_skill_whose_body_repeats_its_description():
    body = "Draw tables with plus signs."
    assert not reached(body, f"Skills:\n- kit:tables: {body} (file: /workspace/SKILL.md)")
    assert reached(body, f"Base directory for this skill: /workspace\n\n{body}")


def test_loading_one_skill_does_not_load_another_from_the_same_template():
    ours, theirs = f"{BODY}\nEnd with a total.", f"{BODY}\nEnd with a chart."
    assert not reached(ours, theirs, [theirs])
    assert reached(ours, ours, [theirs])


def test_what_a_cli_fills_in_is_not_looked_for():
    body = (
        "Sort $ARGUMENTS by length.\n<!-- A long note for those who edit this. -->\nOn !`git branch --list`."
    )
    assert reached(body, "Sort fruit by length.\nOn main.")
