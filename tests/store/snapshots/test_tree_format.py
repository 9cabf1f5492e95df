import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealrun.errors import EvidenceError, InputError
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots.tree_format import EMPTY, Entry, encode_tree, read_tree, to_text

ZEROS = "sha256:" + "0" * 64
ENTRIES = [
    Entry("a.txt", "file", 0o4644, ZEROS, 3),
    Entry("dir", "folder", 0o755, ZEROS),
    Entry("link", "link", 0o777, target="../50%"),
    Entry('é\udcff"\n', "special", 0o600),
]
ENCODED = f"""[
{{"name":"a.txt","kind":"file","mode":"4644","size":3,"digest":"{ZEROS}"}},
{{"name":"dir","kind":"folder","mode":"0755","digest":"{ZEROS}"}},
{{"name":"link","kind":"link","target":"../50%25"}},
{{"name":"é%FF%22%0A","kind":"special","mode":"0600"}}
]
""".encode()


def decode(data):
    objects = MemoryObjects()
    return read_tree(objects, objects.put(data))


def test_the_encoding_never_changes():
    assert encode_tree(reversed(ENTRIES)) == ENCODED
    assert decode(ENCODED) == ENTRIES
    assert EMPTY == "sha256:37517e5f3dc66819f61f5a7bb8ace1921282415f10551d2defa5c3eb0985b570"


@given(st.binary(min_size=1).filter(lambda raw: b"\0" not in raw))
def test_any_bytes_survive_as_plain_json(raw):
    entry = Entry("n" + to_text(raw.replace(b"/", b"")), "link", 0o777, target=to_text(raw))
    assert decode(encode_tree([entry])) == [entry]
    assert json.loads(encode_tree([entry]).decode())[0]["kind"] == "link"


@pytest.mark.parametrize(
    "name",
    [
        b"..",
        b".",
        b"",
        b"a/b",
        b"a%2Fb",
        b"%2E%2E",
        b"a%00",
        b"dir",
        b"z",
        b"%61",
        b"a%ff",
        b"a\xff",
        b"a" * 2000,
    ],
)
def test_unsafe_repeated_unsorted_and_misspelt_names_are_refused(name):
    with pytest.raises(EvidenceError, match="not a valid snapshot"):
        decode(ENCODED.replace(b"a.txt", name))


@given(st.integers(0, len(ENCODED)), st.integers(0, 400), st.binary(max_size=2))
def test_only_canonical_bytes_are_accepted(at, length, new):
    data = ENCODED[:at] + new + ENCODED[at + length :]
    try:
        entries = decode(data)
    except EvidenceError:
        assert data != ENCODED
    else:
        assert encode_tree(entries) == data


@pytest.mark.parametrize("names", [[".."], ["a/b"], ["a", "a"], ["\ud800"]])
def test_the_writer_refuses_what_the_reader_would(names):
    with pytest.raises(InputError):
        encode_tree([Entry(name, "special", 0) for name in names])
