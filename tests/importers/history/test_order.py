import json

from sealrun.importers.history.questions import History, Limits


def questions(tmp_path, lines):
    path = tmp_path / "h.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    history = History(path, Limits())
    return [(q.text, [message.head for message in q.window]) for q in history.questions()], history.facts()


def test_what_a_rewind_took_back_is_not_the_past(tmp_path):
    said = [
        ("user", "a", None),
        ("assistant", "b", 0),
        ("user", "Q", 1),
        ("assistant", "ANSWER", 2),
        ("user", "Q2", 1),
    ]
    lines = [
        {"type": role, "uuid": str(n), "parentUuid": str(parent), "message": {"content": text}}
        for n, (role, text, parent) in enumerate(said)
    ]
    assert questions(tmp_path, lines)[0] == [("Q", ["a", "b"]), ("Q2", ["a", "b"])]


def test_a_question_below_a_later_line_is_named_and_not_used(tmp_path):
    said = [
        ("assistant", "a", 1),
        ("assistant", "FUTURE", 99),
        ("user", "Q", 5),
        ("user", "<bash-input>x</bash-input>?", 100),
    ]
    found, facts = questions(
        tmp_path, [{"role": role, "text": text, "time": time} for role, text, time in said]
    )
    assert [text for text, _ in found] == ["<bash-input>x</bash-input>?"]
    assert "dated later" in facts.faults[0]
