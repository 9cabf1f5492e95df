import random
from contextlib import suppress

import pytest

from sealrun.errors import EvidenceError, InputError, NotReadyError
from sealrun.evidence.timestamps import Authority, Roots, stated_time
from sealrun.records import digest_of, hex_of, now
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
    roots, chance, at = Roots(tsa.roots), random.Random(1), stated_time(DIGEST, reply)
    year = reply.index(at.strftime("%Y%m%d%H%M%S").encode())
    for place in [*range(year, year + 14), *chance.sample(range(len(reply)), 300)]:
        changed = reply[:place] + bytes([reply[place] ^ 1]) + reply[place + 1 :]
        with suppress(EvidenceError):
            stated = stated_time(DIGEST, changed)
            assert roots.objection(DIGEST, changed) or stated == at


def test_a_bad_reply_is_refused(reply):
    rejection = bytes.fromhex("30053003020102")
    for body, status in ((reply, 200), (b"<html>", 200), (b"", 200), (rejection, 200), (b"", 503)):
        with serving(lambda _, body=body: body, status) as url, pytest.raises(NotReadyError, match="kept"):
            Authority(url).stamp(FREEZE)


@pytest.mark.parametrize("url", ["", "tsa", "file:///tsa", "http://[", "http://a:b@127.0.0.1/"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="http"):
        Authority(url)
