"""macOS is played by giving Linux's modules its constant and its limit."""

import fcntl
import resource

from sealrun.base import system


def test_where_fsync_is_not_enough_the_drives_cache_is_emptied_once(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: asked.append(command))
    (tmp_path / "file").touch()
    system.sync(tmp_path / "file", tmp_path)
    assert asked == [51]


def test_a_lower_limit_on_files_is_tried_when_the_first_is_refused(monkeypatch):
    limits = [(256, resource.RLIM_INFINITY)]

    def set_limit(_, wanted):
        if wanted[0] > 10240:
            raise ValueError("current limit exceeds maximum limit")
        limits.append(wanted)

    monkeypatch.setattr(resource, "getrlimit", lambda _: limits[-1])
    monkeypatch.setattr(resource, "setrlimit", set_limit)
    system.allow_many_files()
    assert limits[-1] == (10240, resource.RLIM_INFINITY)
