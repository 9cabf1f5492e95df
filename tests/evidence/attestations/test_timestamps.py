import ssl
from contextlib import suppress

import pytest

from sealrun.base.records import digest_of, hex_of, now
from sealrun.errors import EvidenceError, InputError, NotReadyError
from sealrun.evidence.attestations.timestamps import Authority, Roots, stated_time
from tests.support.attesting import Tsa, serving

FREEZE = b"a freeze"
DIGEST = digest_of(FREEZE)


@pytest.fixture(scope="module")
def tsa(tmp_path_factory):
    return Tsa(tmp_path_factory.mktemp("authority") / "tsa")


@pytest.fixture(scope="module")
def reply(tsa):
    with serving(tsa.reply) as url:
        return Authority(url).stamp(FREEZE)


def test_a_timestamp_holds_under_its_own_root_alone(tsa, reply, tmp_path):
    assert Roots(tsa.roots).objection(DIGEST, reply) is None
    resaved = tsa.roots.with_name("from-notepad.pem")
    resaved.write_text(tsa.roots.read_text(), encoding="utf-16", newline="\r\n")
    assert Roots(resaved).objection(DIGEST, reply) is None
    assert Roots(Tsa(tmp_path / "other").roots).objection(DIGEST, reply)
    assert 0 <= (now() - stated_time(DIGEST, reply)).total_seconds() < 900
    with pytest.raises(EvidenceError, match="not a timestamp of"):
        stated_time(digest_of(b"another"), reply)


def test_openssl_alone_checks_it(tsa, reply):
    (tsa.folder / "reply").write_bytes(reply)
    assert b"OK" in tsa.openssl(f"ts -verify -digest {hex_of(DIGEST)} -in reply -CAfile root.pem")


def test_no_changed_byte_proves_another_time(tsa, reply):
    roots, at = Roots(tsa.roots), stated_time(DIGEST, reply)
    for place in range(len(reply)):
        changed = reply[:place] + bytes([reply[place] ^ 1]) + reply[place + 1 :]
        with suppress(EvidenceError):
            stated = stated_time(DIGEST, changed)
            assert roots.objection(DIGEST, changed) or stated == at


def test_a_root_of_an_unknown_version_is_refused(tsa, tmp_path):
    root = ssl.PEM_cert_to_DER_cert(tsa.roots.read_text())
    changed = root.replace(bytes.fromhex("a003020102"), bytes.fromhex("a003020103"), 1)
    (tmp_path / "roots.pem").write_text(ssl.DER_cert_to_PEM_cert(changed))
    with pytest.raises(InputError, match="holds no certificate"):
        Roots(tmp_path / "roots.pem")


def test_a_bad_reply_is_refused(reply):
    rejection = bytes.fromhex("30053003020102")
    for body, status in ((reply, 200), (b"<html>", 200), (b"", 200), (rejection, 200), (b"", 503)):
        with serving(lambda _, body=body: body, status) as url, pytest.raises(NotReadyError, match="kept"):
            Authority(url).stamp(FREEZE)


@pytest.mark.parametrize("url", ["", "tsa", "file:///tsa", "http://[", "http://a:b@127.0.0.1/"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="http"):
        Authority(url)
