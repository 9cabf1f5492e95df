"""The reference has every command, option, setting and manifest key, and none that the code lacks."""

import re

import pytest

from sealrun.base.settings import Settings
from sealrun.study.manifest.schema import manifest_schema
from tests.docs import command_reference
from tests.support.commands import ROOT
from tests.support.manual import PAGES, TOP

REFERENCE = "\n".join(page.read_text() for page in sorted(TOP.glob("docs/reference/*.md")))
# A table of keys says in its first heading where they stand, as in "Key under `tasks[].checks[]`".
KEY_TABLE = re.compile(r"^\| (?:Top-level key|Key under `(.+?)`) \|.*\n.*\n((?:\|.*\n)+)", re.M)


def test_the_list_of_commands_is_what_the_code_gives():
    renewed = command_reference.page()
    assert command_reference.PAGE.read_text() == renewed, "Run: python -m tests.docs.command_reference"


def test_every_command_and_option_that_a_sentence_names_exists():
    commands = dict(command_reference.commands())
    spans = [span for page in PAGES for span in re.findall(r"`(sealrun [a-z][^`\n]*)`", page.read_text())]
    assert len(spans) > 30
    for span in spans:
        named = [each for name, each in commands.items() if f"{span} ".startswith(f"{name} ")]
        assert named or span == "sealrun import", span
        options = {option for each in [ROOT, *named] for given in each.params for option in given.opts}
        assert set(re.findall(r"--[a-z-]+", span)) <= options | {"--help"}, span


def test_the_table_of_settings_has_each_variable():
    documented = re.findall(r"^\| `SEALRUN_(\w+)`", command_reference.PAGE.read_text(), re.M)
    assert sorted(documented) == sorted(name.upper() for name in Settings.model_fields)


def keys_of(part):
    """The keys of the mapping that this part of the schema describes, or that it holds several of."""
    if "$ref" in part:
        return keys_of(manifest_schema()["definitions"][part["$ref"].rpartition("/")[2]])
    inner = [*part.get("anyOf", ()), part.get("items"), part.get("additionalProperties")]
    found = (keys_of(each) for each in inner if isinstance(each, dict))
    return part.get("properties") or next(filter(None, found), {})


def key_at(path):
    """A key with its description, which tells it from keys of the same name. Raises KeyError if unknown."""
    part = manifest_schema()
    for key in re.sub(r"\[\]|\.NAME", "", path).split("."):
        part = keys_of(part)[key]
    return key, part["description"]


def documented_paths():
    for parent, rows in KEY_TABLE.findall(REFERENCE):
        for row in rows.splitlines():
            for key in re.findall(r"`(.+?)`", row.split("|")[1]):
                yield f"{parent}.{key}" if parent else key


def test_the_tables_of_keys_have_every_key_of_the_manifest_and_no_other():
    schema = manifest_schema()
    mappings = [schema, *schema["properties"].values(), *schema["definitions"].values()]
    known = {(key, value["description"]) for each in mappings for key, value in keys_of(each).items()}
    assert {key_at(path) for path in documented_paths()} == known


@pytest.mark.parametrize("path", ["repetitons", "limits.seed", "tasks[].checks[].prompt"])
def test_a_key_that_is_misspelt_or_in_the_wrong_table_is_noticed(path):
    with pytest.raises(KeyError):
        key_at(path)
