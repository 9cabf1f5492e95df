"""An importer is one folder, and a source given to another importer is sent on to it."""

import json
import shutil
from pathlib import Path

import pytest

import sealrun
from tests.support.study_folder import write

NOTES = """
from sealrun.importers.interface import Imported, Loss

class Notes:
    def recognises(self, source):
        return source.suffix == ".notes"

    def write(self, sources, target):
        return Imported(study=str(target), tasks=sources[0].read_text().split(), losses=[Loss(what="Ink.")])

IMPORTER = Notes()
"""


@pytest.mark.parametrize(
    ("words", "right"),
    [
        (["harbor", "chat.jsonl", "out"], "history"),
        (["history", "set", "out", "--sample", "1"], "harbor"),
        (["history", "set", "--list"], "harbor"),
        (["harbor", "set", "out"], None),
        (["harbor", "set/task/task.toml", "out"], None),
    ],
)
def test_a_source_of_another_kind_is_refused_with_its_importers_name(lab, words, right):
    write(lab.root, {"chat.jsonl": json.dumps({"role": "user", "text": "Hi."}), "set/task/task.toml": ""})
    hint = lab.cli("import", *words, exits=2)[1].partition("use `sealrun import ")[2]
    assert hint == (f"{right}`.\n" if right else "")


def test_a_new_folder_is_a_new_importer_with_a_command(lab):
    copy = shutil.copytree(Path(sealrun.__file__).parent, lab.root / "copy/sealrun")
    write(copy / "importers/notes", {"__init__.py": '"""Import my notes."""', "importer.py": NOTES})
    write(lab.root, {"my.notes": "one two"})
    lab.env["PYTHONPATH"] = str(copy.parent)
    assert b"Import my notes." in lab.cli("import", "--help")[0]
    assert (
        b"Wrote 2 tasks to out.\nNot carried over:\n  every task: Ink."
        in (lab.cli("import", "notes", "my.notes", "out")[0])
    )
    assert "sealrun import notes" in lab.cli("import", "harbor", "my.notes", "out", exits=2)[1]
