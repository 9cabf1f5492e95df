import pytest

from sealrun.errors import InputError
from sealrun.study.loader import load_study
from tests.support.lab import asking, shell, task

ASKED = task(history="past")
LIVE = {"base_url": "http://127.0.0.1:9/v1"}


@pytest.mark.parametrize(
    ("files", "keys", "words"),
    [
        ({"past/notes.docx": "x"}, {}, "also has `notes.docx`"),
        ({"past/2.txt": " \n"}, {}, "`past/2.txt` is empty"),
        ({"past/2.txt": b"caf\xe9"}, {}, "Save the file as UTF-8"),
        ({}, {"tasks": [task(history="gone")]}, "does not exist"),
        ({}, {"tasks": [ASKED | {"evidence": ["I sold it."]}]}, "this passage is not in `past`"),
        ({}, {"tasks": [task(evidence=["x"])]}, "`evidence` needs `history`"),
        (
            {},
            {"tasks": [ASKED | {"evidence": ["kite"]}], "private": ["past/"]},
            "shows `evidence` to everyone",
        ),
        ({}, {"chain": True}, "cannot have a `history`"),
        ({}, {"tasks": [ASKED, task("u", history="./past", cluster="c")]}, "needs the same `cluster`"),
        (
            {},
            {"tasks": [ASKED, task("u", history="past")], "analysis": {"cluster": "task"}},
            "not independent",
        ),
        ({}, {"tasks": [task()], "arms": {"a": {"history": "prompt"}}}, "no task has a `history`"),
        ({}, {"arms": {"a": {"environment": {"user": "web"}}}}, "`user` needs an `image`"),
        (
            {},
            {"arms": {"a": {"environment": {"services": {"s": {"port": 80}}}}}},
            "nothing starts the service",
        ),
        (
            {},
            {"actor": asking() | {"other_providers": {"e": "main"}}, "providers": {"main": LIVE}},
            "is not one of the actor's `other_models`",
        ),
        (
            {"model.yaml": "rules: [{say: ok}]"},
            {
                "actor": asking() | {"other_models": ["e"], "other_providers": {"e": "fake"}},
                "providers": {"main": LIVE, "fake": {"script": "model.yaml"}},
            },
            "is scripted, and the other is live",
        ),
    ],
)
def test_a_study_that_would_mislead_is_refused_with_the_cause(lab, files, keys, words):
    for name, content in ({"past/1.txt": "I bought a kite."} | files).items():
        lab.file(name, content)
    lab.write(**{"actor": shell("cat"), "tasks": [ASKED]} | keys)
    with pytest.raises(InputError, match=words):
        load_study(lab.study)


def test_litter_is_no_session_and_the_workspace_does_not_hold_the_history(lab):
    for name in ("1.txt", ".DS_Store", "Thumbs.db", "1.txt~", "~$1.txt"):
        lab.file(f"past/{name}", "I bought\r\na kite.")
    lab.write(actor=shell("cat"), files=".", tasks=[ASKED | {"evidence": ["bought a kite"]}])
    assert any("past (a task's history)" in each.replace("`", "") for each in load_study(lab.study).warnings)
