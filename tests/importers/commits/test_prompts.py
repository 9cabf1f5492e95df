"""A prompt has the names that the tests need, and never the fix."""

import pytest

from sealrun.importers.commits.names import needs_of
from sealrun.importers.commits.prompts import message_of, prompt_of
from tests.support.histories import last_change

BEFORE = {"m.py": 'PATTERN = r"\\w+\\."\ndef split(text):\n    return text.split()\n'}
AFTER = {
    "m.py": 'PATTERN = r"\\w+\\.(?!\\d)"\n'
    "def split(text, strict=False):\n"
    '    """As in split("an example")."""\n'
    "    if strict and not text:\n"
    '        raise Empty(f"nothing to split in {text!r}")\n'
    "    return _pieces(text.strip(), 3)\n"
    "def _pieces(text, most): return text.split(None, most)\n"
    "class Empty(ValueError):\n"
    "    def __init__(self, why):\n"
    "        self.reason_given = why\n",
    "test_m.py": 'with raises(m.Empty, match="nothing to split") as e:\n'
    '    m.split("", strict=True)\n'
    'assert e.reason_given and m.split("an example")\n',
}


def prompt(tmp_path, message, before=BEFORE, after=AFTER):
    repository, change = last_change(tmp_path, before, after, message)
    needs = needs_of(repository, change)
    text, reason = message_of(change, needs)
    return reason or prompt_of(text, needs)


def test_it_lists_what_the_tests_use_and_no_helper_of_the_fix(tmp_path):
    assert prompt(
        tmp_path, "Let split refuse empty text (#12)\n\nFixes #9\nSigned-off-by: t <t@example.org>"
    ) == (
        "Make this change to the repository.\n\nLet split refuse empty text\n\n"
        "The tests will use these names, so keep to them:\n"
        "- m.py: `def split(text, strict=False)`\n"
        "- m.py: `class Empty(ValueError)`\n"
        "- m.py: `def Empty.__init__(self, why)`\n"
        "- m.py: `reason_given`\n\n"
        "They look for these exact texts:\n- `nothing to split`\n"
    )


@pytest.mark.parametrize(
    "leak",
    [
        "It now ends with\n\n    return _pieces(text.strip(), 3)",
        "```python\nx = 1\n\nreturn _pieces( text.strip(),3 )\n```",
        "Add a ``(?!\\d)`` lookahead,\nso that numbers stay whole.",
        "- Test for `strict and not text` first",
    ],
)
def test_a_part_of_the_message_that_quotes_the_fix_is_dropped_whole(tmp_path, leak):
    kept = "- `split()` took x BETWEEN .03 AND .06 apart,\n  and `text.split()` lost it."
    text = prompt(tmp_path, f"Keep numbers whole in split\n\n{leak}\n{kept}")
    assert kept in text
    assert not [part for part in ("_pieces", "(?!", "stay whole", "and not", "x = 1") if part in text]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("Use `text.strip(), 3` in split", "the first line of its message holds the fix"),
        ("Fix #12", "its message says too little to be a prompt"),
        ("Address review comments", "its message says too little to be a prompt"),
    ],
)
def test_a_message_that_cannot_be_a_prompt_leaves_its_commit_out(tmp_path, message, reason):
    assert prompt(tmp_path, message) == reason


@pytest.mark.parametrize(
    ("path", "code", "test", "shown"),
    [
        (
            "a.go",
            "func (s *Set) Has(\n\tv interface{},\n) bool {\n\treturn secret(v)\n}",
            "a_test.go",
            "func (s *Set) Has( v interface{}, ) bool",
        ),
        ("a.go", "type Has struct {\n\tsecret int\n}", "a_test.go", "type Has struct"),
        ("a.rs", "pub fn Has(v: &str) -> bool { secret(v) }", "tests/a.rs", "pub fn Has(v: &str) -> bool"),
        (
            "a.js",
            "export const Has = (v, n = 1) => secret(v)",
            "a.test.js",
            "export const Has = (v, n = 1) => ...",
        ),
        ("a.js", "export const Has = secret(1)", "a.test.js", "export const Has"),
        (
            "a.ts",
            "class A {\n  Has(v: string): boolean { return secret(v) }\n}",
            "a.test.ts",
            "Has(v: string): boolean",
        ),
    ],
)
def test_a_signature_comes_without_its_body_in_any_language(tmp_path, path, code, test, shown):
    text = prompt(tmp_path, "Tell whether it has one", {path: "\n"}, {path: code, test: "assert(Has(1))"})
    assert f"- {path}: `{shown}`" in text
    assert "secret" not in text


@pytest.mark.parametrize(
    ("after", "listed"),
    [
        (
            {
                "p/_text.py": "def turn(s): return s[::-1]",
                "p/__init__.py": "from ._text import (\n    turn,\n)",
            },
            ["p/__init__.py: `turn`", "p/_text.py: `def turn(s)`"],
        ),
        (
            {"p/a.py": 'def get(url, **kw): return kw.get("trim_input")'},
            ["p/a.py: `def get(url, **kw)`", "p/a.py: `trim_input`"],
        ),
        ({"p/b.js": "if (opts.trim_input) cut()"}, ["p/b.js: `trim_input`"]),
        ({"p/a.py": "def get(url, verify=True): pass"}, []),
    ],
    ids=["passed on", "Python option", "JavaScript option", "a new default is the fix"],
)
def test_it_names_what_no_declaration_shows(tmp_path, after, listed):
    test = {"test_p.py": "p.turn(get(url, trim_input=1))"}
    text = prompt(
        tmp_path, "Do it the other way", {"p/a.py": "def get(url, verify=False): pass"}, after | test
    )
    assert [line[2:] for line in text.splitlines() if line.startswith("- ")] == listed
