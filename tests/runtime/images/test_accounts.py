"""The actor and the checks have the user and the HOME that the image was built for."""

import pytest

from sealrun.errors import InputError
from tests.support.images import debian_image
from tests.support.lab import shell, task

pytestmark = pytest.mark.engine

PASSWD = "root:x:0:0::/root:/bin/bash\ndev:x:1234:1235::/home/dev:/bin/bash\n"
LOOK = "echo $HOME $(cat ~/tool) && touch ~/mine mine && [ $(id -u) != 0 ] && echo ok"


def built(lab, name, *lines):
    files = {
        "/etc/passwd": PASSWD,
        "/root/tool": "of-root",
        "/home/dev/tool": "of-dev",
        "/data/tool": "of-data",
    }
    lab.file(f"{name}/Dockerfile", "\n".join([f"FROM {debian_image('accounts', files=files)}", *lines]))
    checks = [{"id": "same", "run": ["sh", "-c", f"test ! -e ~/mine && {LOOK}"]}]
    return task(name, checks=checks, environment={"dockerfile": f"{name}/Dockerfile"})


def test_home_and_user_are_the_images(lab):
    tasks = [
        built(lab, "root", "ENV A=1"),
        built(lab, "named", "USER dev"),
        built(lab, "variable", "USER 1234", "ENV HOME=/data"),
    ]
    results = lab.run(actor=shell(f"{LOOK}; [ $(id -u) = 1234 ] && id -un && id -g; true"), tasks=tasks)
    assert {e.task: (e.status, e.calls[0].response.split()) for e in results.episodes} == {
        "root": ("passed", ["/root", "of-root", "ok"]),
        "named": ("passed", ["/home/dev", "of-dev", "ok", "dev", "1235"]),
        "variable": ("passed", ["/data", "of-data", "ok", "dev", "1235"]),
    }
    assert not list(lab.scratch.glob("*/chains/*"))


def test_a_user_that_the_image_lacks_is_named(lab):
    lab.write(actor=shell("true"), tasks=[built(lab, "wrong", "USER nobody-here")])
    with pytest.raises(InputError, match="has no user 'nobody-here'"):
        lab.attempt()


def test_what_prepare_installs_in_home_is_there_for_the_actor_and_the_checks(lab):
    prepare = "mkdir -p ~/.local ~/.cache/pip && echo ok > ~/.local/tool && touch ~/.cache/pip/download"
    checks = [{"id": "c", "run": ["sh", "-c", "grep ok ~/.local/tool"]}]
    (episode,) = lab.run(
        actor=shell("cat ~/.local/tool; ls ~/.cache; echo broken > ~/.local/tool"),
        environment={"prepare": ["sh", "-c", prepare]},
        tasks=[task(checks=checks)],
    ).episodes
    assert (episode.status, episode.calls[0].response) == ("passed", "ok\n")
