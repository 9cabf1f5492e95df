import hashlib
import shutil

import pytest

from sealrun.base import bundled
from sealrun.errors import InputError
from sealrun.study.actor_kinds import recipes
from sealrun.study.loader import load_study
from tests.support.lab import CLAUDE, calls

RECIPE = """
adapter = "parrot_adapter:Parrot"
package = "parrot-cli"
folder = "parrot"
binary = "parrot"
version_arguments = ["--version"]
version_pattern = '^parrot (\\S+)'
"""
MODULE = """
from sealrun.actors.interface import Invocation, Output
from sealrun.actors.trace import Trace

class Parrot:
    packaged = True
    def invocation(self, actor, executable):
        return Invocation(argv=(executable, *(actor.args or ())))
    def read_output(self, stdout):
        return Output(b"".join(stdout).decode(errors="replace"))
    def read_trace(self, trace):
        return Trace()
    def is_trace(self, path):
        return False
"""
PROGRAM = b'#!/bin/sh\nif [ "$1" = --version ]; then echo parrot 1.0.0; else echo ok; ls -R; fi\n'


@pytest.mark.engine
def test_one_module_and_one_folder_add_a_cli_and_its_local_build_stays_out_of_the_workspace(lab, monkeypatch):
    images, real = lab.root / "images", bundled.folder
    shutil.copytree(real("images"), images)
    (images / "parrot").mkdir()
    (images / "parrot/tool.toml").write_text(RECIPE)
    (lab.root / "parrot_adapter.py").write_text(MODULE)
    lab.file("files/build", PROGRAM)
    lab.file("files/notes", "")
    source = {"file": "files/build", "sha256": hashlib.sha256(PROGRAM).hexdigest()}
    actor = {"cli": "parrot", "version": "1.0.0", "model": "m", "provider": "main", "source": source}
    monkeypatch.syspath_prepend(lab.root)
    bundled.this_build()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(bundled, "folder", lambda name: images if name == "images" else real(name))
            recipes.cache_clear()
            results = lab.run(actor=actor, providers=lab.script({"say": "ok"}), files="files")
    finally:
        recipes.cache_clear()
    assert calls(results)[0].response == "ok\n.:\nnotes\n"
    with pytest.raises(InputError, match="does not know the CLI 'parrot', only claude-code, codex"):
        lab.verify()


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"cli": "claude-cod"}, "there is no CLI .*Did you mean `claude-code`"),
        ({"version": "latest"}, "as in 2.1.358"),
        ({"source": {}}, "none of `package`, `url`, `file`"),
        ({"source": {"package": "sdk"}}, "NAME==1.2.3"),
        ({"source": {"url": "https://me:secret@example.org/a"}}, "without credentials"),
        ({"source": {"file": "absent"}}, "does not exist"),
        ({"source": {"package": "a==1", "binary": "../a"}}, "not a path in an archive"),
    ],
)
def test_a_cli_that_cannot_be_had_is_named_before_anything_runs(lab, keys, complaint):
    if "source" in keys:
        keys = {"source": keys["source"] | {"sha256": "0" * 64}}
    lab.write(actor=CLAUDE | keys, providers=lab.script({"say": "ok"}))
    with pytest.raises(InputError, match=complaint):
        load_study(lab.study)
