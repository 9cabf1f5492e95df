import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sealrun.base.records import decode, encode
from sealrun.report.terminal.diff import show_diff
from sealrun.scoring import diff
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots.trees import EMPTY, Entry, write_tree


def compare(before, after):
    """Each side maps names to a file's bytes, or to an entry."""
    objects = MemoryObjects()

    def entry(name, value):
        if isinstance(value, Entry):
            return value._replace(name=name)
        return Entry(name, "file", 0o644, objects.put(value), len(value))

    sides = (write_tree(objects, [entry(*pair) for pair in side.items()]) for side in (before, after))
    found = diff.diff_snapshots(objects, *sides)
    assert decode(diff.Diff, encode(found), "the diff") == found
    return found


def shown(found):
    return "".join(part.plain + "\n" for part in show_diff(found))


def patched(folder, name, old, found):
    (folder / name).write_bytes(old)
    subprocess.run(
        ["git", "apply", "-"], input=shown(found).encode(), cwd=folder, check=True, capture_output=True
    )
    return (folder / name).read_bytes()


def test_a_changed_file_is_a_unified_diff():
    assert shown(compare({"f": b"a\nb\n", "same": b"x"}, {"f": b"a\nc", "same": b"x"})) == (
        "changed f: file 0644, 4 bytes -> file 0644, 3 bytes\n"
        "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n"
    )


def test_a_dependency_folder_is_one_path():
    found = compare({}, {"node_modules": Entry("", "shared", 0o755, EMPTY)})
    assert shown(found) == "added node_modules: shared 0755\n"


TEXT = st.text("ab-+\\\té\n\n", max_size=60).map(str.encode)


@settings(max_examples=40)
@given(TEXT, TEXT, st.sampled_from(["f", "a b", 'new\nline"']))
def test_the_diff_turns_the_old_file_into_the_new(tmp_path_factory, old, new, name):
    found = compare({name: old}, {name: new})
    if old == new:
        assert shown(found) == ""
    else:
        assert patched(tmp_path_factory.mktemp("patch"), name, old, found) == new


@pytest.mark.parametrize("limit", ["MAX_STEPS", "MAX_FILE_STEPS"])
def test_out_of_steps_the_diff_is_longer_and_still_true(tmp_path, monkeypatch, limit):
    old = b"".join(b"%d\n" % n for n in range(400))
    new = old.replace(b"7\n", b"x\n")
    short = compare({"f": old}, {"f": new})
    monkeypatch.setattr(diff, limit, 1000)
    long = compare({"f": old}, {"f": new})
    assert long.paths[0].patch.count("\n-") > short.paths[0].patch.count("\n-") == 40
    assert patched(tmp_path, "f", old, long) == new


def test_modes_links_folders_and_changes_of_kind_are_described():
    link, script = Entry("", "link", 0o777, target="/etc"), MemoryObjects().put(b"x\n")
    before = {"kind": b"x\n", "link": link, "mode": b"x\n", "pipe": Entry("", "special", 0o600)}
    after = {
        "dir": Entry("", "folder", 0o755, EMPTY),
        "empty": b"",
        "kind": link,
        "link": link._replace(target="b"),
        "mode": Entry("", "file", 0o755, script, 2),
    }
    assert shown(compare(before, after)).splitlines() == [
        "added dir: folder 0755",
        "added empty: file 0644, 0 bytes",
        "changed kind: file 0644, 2 bytes -> link to /etc",
        *("--- a/kind", "+++ /dev/null", "@@ -1 +0,0 @@", "-x"),
        "changed link: link to /etc -> link to b",
        "changed mode: file 0644, 2 bytes -> file 0755, 2 bytes",
        "removed pipe: special 0600",
    ]


def test_stray_bytes_and_terminal_commands_are_printed_as_text():
    text = shown(compare({}, {os.fsdecode(b"\xff"): b"caf\xe9 \x1b[2J[red]\r\n"}))
    assert '+++ "b/\\377"\n@@ -0,0 +1 @@\n+caf\\xe9 \\x1b[2J[red]\\r\n' in text


def test_what_is_left_out_is_said(monkeypatch):
    for name, value in {"MAX_FILE_BYTES": 10, "MAX_READ_BYTES": 12, "MAX_PATHS": 4}.items():
        monkeypatch.setattr(diff, name, value)
    found = compare({}, {"a": b"\0", "b": b"x" * 11, "c": b"x" * 10, "d": b"x" * 10, "e": b""})
    assert [path.omitted for path in found.paths] == ["binary", "large", None, "limit"]
    assert "Not listed: 1 more path." in shown(found)
