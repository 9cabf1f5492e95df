from hypothesis import given
from hypothesis import strategies as st

from sealrun.gateway.credentials import Masker, public_headers

SECRET = b"abab-secret-ab"


@given(st.lists(st.sampled_from([SECRET, SECRET[:6], SECRET[6:], b"ab", b" "])), st.integers(1, 20))
def test_masking_a_stream_in_pieces_equals_masking_it_whole(parts, size):
    masker, whole = Masker([SECRET.decode()]), b"".join(parts)
    passed = waiting = b""
    for start in range(0, len(whole), size):
        ready, waiting = masker.split(waiting + whole[start : start + size])
        passed += ready
    assert passed + waiting == whole.replace(SECRET, b"[withheld]")


def test_headers_that_only_count_tokens_are_kept():
    headers = [("X-RateLimit-Remaining-Tokens", "5"), ("X-Auth-Token", "a"), ("Proxy-Authorization", "b")]
    assert public_headers(headers) == {"x-ratelimit-remaining-tokens": "5"}
