from hypothesis import given
from hypothesis import strategies as st

from sealrun.scoring.checks import contains


@given(st.lists(st.text("aé", max_size=3).map(str.encode)), st.text("aé", min_size=1, max_size=5))
def test_a_search_does_not_depend_on_how_the_stream_is_cut(chunks, wanted):
    assert contains(chunks, wanted) == (wanted.encode() in b"".join(chunks))
