import io

import pytest

from sealrun.base.records import digest_of
from sealrun.errors import EvidenceError, InputError
from sealrun.store.objects.interface import HashOnly, MemoryObjects


def test_memory_objects_read_through_without_changing_their_fallback():
    below = MemoryObjects()
    above = MemoryObjects(below)
    old, new = below.put(b"old"), above.put(b"new")
    assert (above.read(old), above.size(old), list(above.stream(old))) == (b"old", 3, [b"old"])
    with pytest.raises(EvidenceError, match=new):
        below.read(new)
    with pytest.raises(EvidenceError, match="over the limit"):
        above.read(new, limit=2)


def test_hash_only_knows_a_file_without_keeping_it():
    objects = HashOnly()
    digest = objects.put_file(io.BytesIO(b"file"))
    assert (digest, objects.has(digest), objects.size(digest)) == (digest_of(b"file"), True, 4)
    with pytest.raises(EvidenceError):
        objects.read(digest)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent"):
        MemoryObjects().put_file(tmp_path / "absent")
