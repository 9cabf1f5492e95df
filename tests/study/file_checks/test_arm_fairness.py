import pytest

from sealrun.errors import InputError
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.study.inputs.workspaces import files_in, removed
from sealrun.study.loader import load_study
from tests.support.lab import shell, task


def test_a_link_to_a_removed_file_goes_with_it():
    objects = MemoryObjects()
    link = trees.Entry("", "link", 0o777, None, 0, "./AGENTS.md")
    layer = trees.with_entries(
        objects, trees.from_files(objects, {"AGENTS.md": b"x", "a": b""}), {"CLAUDE.md": link}
    )
    assert files_in(objects, removed(objects, layer, ["AGENTS.md"])) == ["a"]


def test_a_setup_that_would_lose_a_tasks_prepared_files_is_refused(lab):
    lab.file("own/a", "")
    tasks = [task(files="own", environment={"env": {"A": "1"}})]
    arms = {"a": {}, "b": {"setup": [{"id": "s", "prompt": "Go."}]}}
    lab.write(actor=shell("true"), environment={"prepare": ["true"]}, arms=arms, tasks=tasks)
    with pytest.raises(InputError, match="come after a setup"):
        load_study(lab.study)
