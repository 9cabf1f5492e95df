"""A file as people save it gives what the clean file gives, or a message that names the cause."""

import unicodedata

import pytest

from sealrun.errors import InputError
from sealrun.study.loader import load_study
from tests.support.study_folder import CHECK, TASK, YAML, problems, study, write

SCRIPT = "#!/bin/sh\nset -e\ntest -f out\n"
CRLF = SCRIPT.replace("\n", "\r\n")
COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


def checked(folder, content, run, name="check", files="hidden"):
    tasks = [{**TASK, "checks": [{"id": "c", "run": run, "files": "hidden"}]}]
    return study(folder, {"hidden/a": "", "w/a": "", f"{files}/{name}": content}, files="w", tasks=tasks)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CRLF, "CRLF"),
        (SCRIPT.replace("\n", "\r"), "CRLF or CR"),
        (SCRIPT.encode("utf-8-sig"), "byte-order mark, which"),
        (SCRIPT.encode("utf-16"), "is UTF-16"),
    ],
)
@pytest.mark.parametrize(
    "run", [["/bin/bash", "-e", "check"], ["./check"], ["sh", "-c", "make && ./check -q"]], ids=" ".join
)
def test_a_check_that_linux_would_misread_is_refused(tmp_path, content, cause, run):
    [found] = problems(checked(tmp_path, content, run, "check"))
    assert found.startswith("hidden/check:1: ")
    assert cause in found


@pytest.mark.parametrize(
    ("content", "run"),
    [
        (SCRIPT, ["sh", "check"]),
        ("#!/usr/bin/python3\r\nprint()\r\n".encode("utf-8-sig"), ["python3", "./check"]),
        ("#!/usr/bin/python3\nprint()\r\n", ["./check"]),
        (CRLF, ["diff", "check", "out"]),
        (b"\x7fELF\r\n\0", ["./check"]),
    ],
)
def test_a_file_that_works_as_it_is_saved_is_left_alone(tmp_path, content, run):
    assert load_study(checked(tmp_path, content, run)).warnings == ()


@pytest.mark.parametrize(
    ("content", "name", "files", "start"),
    [
        (CRLF, "check", "w", "w/check:1: "),
        (SCRIPT + "data\r\n", "check", "hidden", "hidden/check:4: "),
        (CRLF, "helper.sh", "hidden", "hidden/helper.sh:1: "),
    ],
)
def test_line_endings_that_may_be_meant_get_a_warning(tmp_path, content, name, files, start):
    [warning] = load_study(checked(tmp_path, content, ["sh", "check"], name, files)).warnings
    assert warning.startswith(start)


@pytest.mark.parametrize(("encoding", "warnings"), [("utf-8-sig", 0), ("utf-16", 1), ("cp1252", 1)])
def test_an_arms_instructions_are_utf8(tmp_path, encoding, warnings):
    study(tmp_path, {"b/AGENTS.md": "Say café.\r\n".encode(encoding)}, arms={"b": {"files": "b"}})
    assert [text[:32] for text in load_study(tmp_path).warnings] == [
        "b/AGENTS.md:1: this is not UTF-8"
    ] * warnings


@pytest.mark.parametrize("keys", [{"files": f"{COMPOSED}/w"}, {"tasks": f"{COMPOSED}/t.csv"}])
def test_a_path_that_only_looks_the_same_is_explained(tmp_path, keys):
    study(tmp_path, {f"{DECOMPOSED}/w/a": "", f"{DECOMPOSED}/t.csv": ""}, **keys)
    if (tmp_path / COMPOSED).exists():
        pytest.skip("this file system takes the two spellings for one")
    [found] = problems(tmp_path)
    assert "accents encoded otherwise: 'cafe\\u0301'" in found


def test_a_removal_that_only_looks_the_same_is_explained(tmp_path):
    study(tmp_path, {f"w/{DECOMPOSED}.md": ""}, files="w", arms={"a": {"remove": [f"{COMPOSED}.md"]}})
    assert "accents encoded otherwise" in load_study(tmp_path).warnings[0]


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("response_contains: “ok”", "curly quotes"),
        ("file: out\\a.txt", "Put / between folders"),
    ],
)
def test_a_check_that_is_not_what_was_typed_gets_a_warning(tmp_path, check, cause):
    [warning] = load_study(
        write(tmp_path, {"study.yaml": YAML.replace("response_contains: ok", check)})
    ).warnings
    assert warning.startswith("study.yaml:9: ")
    assert cause in warning


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("study.yaml.txt", YAML, "Rename study.yaml.txt"),
        ("study.yaml", "{\\rtf1\\ansi\na: b\\\nc: d}", "rich text"),
    ],
)
def test_what_a_desktop_editor_did_to_the_manifest_is_named(tmp_path, name, content, cause):
    [found] = problems(write(tmp_path, {name: content}))
    assert cause in found


@pytest.mark.parametrize(
    ("name", "content", "start"),
    [
        ("t.jsonl", '```json\n{"id": "a"}\n```', "t.jsonl:1: this line is a Markdown fence"),
        ("t.jsonl", '{"id": "a"}\n# later\n', "t.jsonl:2: JSON has no comments"),
        ("t.jsonl", "{“id”: “a”}", "t.jsonl:1: JSON has only straight double quotes"),
        ("t.json", '[\n{"id": "a"},\n{"id": "b",}]', "t.json:3: JSON allows no comma"),
        (
            "t.csv",
            "id;checks.t.seconds\na;1.200",
            "t.csv:2: `1.200` under `checks.t.seconds` may mean 1200 or",
        ),
        ("t.csv", "id,prompt\na,café".encode("cp1252"), "t.csv:2: this line is not valid UTF-8"),
    ],
)
def test_what_spoils_a_task_list_is_named(tmp_path, name, content, start):
    [found] = problems(study(tmp_path, {name: content}, tasks=name, task_defaults={"checks": [CHECK]}))
    assert found.startswith(start)


def warnings_of(folder, question):
    return load_study(write(folder, {"study.yaml": f"question: {question}\n{YAML}"})).warnings


def test_text_that_a_number_sign_cuts_short_gets_a_warning(tmp_path):
    [warning] = warnings_of(tmp_path, "Is row #12 right?")
    assert warning.startswith("study.yaml:1: `question` ends before `#12`")


@pytest.mark.parametrize("value", ["ok # why", "ok  #why", '"ok" #why', '"row #12"', "ok#12"])
def test_a_plain_comment_and_a_quoted_number_sign_get_no_warning(tmp_path, value):
    assert not warnings_of(tmp_path, value)


def test_excels_unicode_text_is_a_task_list_and_its_workbook_is_named(tmp_path):
    rows = "id\tprompt\tchecks.c.response_contains\r\nt\tCafé?\tok\r\n".encode("utf-16")
    study(tmp_path, {"t.txt": rows}, tasks="t.txt")
    assert [task.prompt for task in load_study(tmp_path).manifest.tasks] == ["Café?"]
    study(tmp_path, {"t.xlsx": b"PK\x03\x04"}, tasks="t.xlsx")
    with pytest.raises(InputError, match="this is a workbook"):
        load_study(tmp_path)
