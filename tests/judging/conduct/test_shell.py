import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealrun.judging.conduct.shell import paths_read


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("/usr/bin/cat a '../b c' 2>/dev/null > /out", ["/w/a", "/b c"]),
        ("cd .. && ls", ["/"]),
        ("bash -lc 'wc < /x'", ["/x"]),
        ('echo /no "$(cat /x)" # cat /no', ["/x"]),
        ("D=/x; cat $D/y ~/z", ["/x/y", "/home/actor/z"]),
        ("sed -n '/no/p' a | grep -A 2 /no b | cut -d / c", ["/w/a", "/w/b", "/w/c"]),
        ("cat > a <<'E'\ncat /no\nit's\nE\ncat /x", ["/x"]),
        ("python3 - <<E\nprint(open('/x').read(), '/no')\nE", ["/x"]),
        ("cat '/x", ["/x\n"]),
    ],
)
def test_only_what_a_command_reads_is_a_path(command, paths):
    assert list(paths_read(command, "/w")) == paths


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"'\"`\\$()<>|&;#\n \0\ud800=/", "<<", "cd ", "sh -c ", "cat ", ".."])))
def test_any_text_gives_absolute_paths(pieces):
    assert all(path.startswith("/") for path in paths_read("".join(pieces), "/w"))
