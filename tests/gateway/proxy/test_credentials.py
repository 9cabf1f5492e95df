from hypothesis import given
from hypothesis import strategies as st

from sealrun.gateway.proxy.credentials import Masker, public_headers

SECRET = b"abab-secret-ab"


@given(st.lists(st.sampled_from([SECRET, SECRET[:6], SECRET[6:], b"ab", b" "])), st.integers(1, 20))
def test_masking_a_stream_in_pieces_equals_masking_it_whole(parts, size):
    masker, whole = Masker([SECRET.decode()]), b"".join(parts)
    passed = waiting = b""
    for start in range(0, len(whole), size):
        ready, waiting = masker.split(waiting + whole[start : start + size])
        passed += ready
    assert passed + waiting == whole.replace(SECRET, b"[withheld]")


@given(
    st.text("ab/\\%2F ", max_size=6), st.sampled_from(["ab/ab/ab", "ab\\/ab\\/ab", "ab%2Fab%2Fab"]), st.data()
)
def test_the_start_of_any_spelling_of_a_secret_waits_and_nothing_before_it(before, spelling, data):
    masker, begun = Masker(["ab/ab/ab"]), spelling[: data.draw(st.integers(1, len(spelling) - 1))]
    assert masker.split(f"{before} {begun}".encode()) == (f"{before} ".encode(), begun.encode())


def test_headers_that_only_count_tokens_are_kept():
    headers = [("X-RateLimit-Remaining-Tokens", "5"), ("X-Auth-Token", "a"), ("Proxy-Authorization", "b")]
    assert public_headers(headers) == {"x-ratelimit-remaining-tokens": "5"}
