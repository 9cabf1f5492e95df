import pytest

from sealrun.base.records import digest_of, now
from sealrun.errors import EvidenceError, NotReadyError
from sealrun.evidence.journals.entries import Paused
from sealrun.evidence.journals.journal import Journal
from sealrun.store.backends.local import LocalBackend

ROOT = digest_of(b"run")


@pytest.fixture
def backend(tmp_path):
    backend, journal = LocalBackend(tmp_path), Journal(ROOT)
    for reason in ("one", "two", "three"):
        journal.append(backend, "j/", Paused(at=now(), reason=reason))
    return backend


def test_entries_come_back_in_order(backend):
    assert [event.reason for event in Journal(ROOT).catch_up(backend, "j/").events] == ["one", "two", "three"]


def test_two_writers_cannot_take_the_same_place(backend):
    first, second = (Journal(ROOT).catch_up(backend, "j/") for _ in range(2))
    first.append(backend, "j/", Paused(at=now(), reason="mine"))
    with pytest.raises(NotReadyError, match="Another supervisor"):
        second.append(backend, "j/", Paused(at=now(), reason="no, mine"))


def test_a_removed_entry_breaks_the_links(backend, tmp_path):
    (tmp_path / "j" / "000002").unlink()
    with pytest.raises(EvidenceError, match="j/000003"):
        Journal(ROOT).catch_up(backend, "j/")


def test_the_journal_of_another_run_is_refused(backend):
    with pytest.raises(EvidenceError, match="j/000001"):
        Journal(digest_of(b"another run")).catch_up(backend, "j/")
