import pytest

from sealrun.base import bundled
from sealrun.errors import InputError
from sealrun.store.objects.interface import HashOnly, MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.study.inputs.stored_files import changed_files, read_inputs
from sealrun.study.loader import load_study
from tests.support.study_folder import TASK, study, write

HIDDEN = [{"id": "c", "run": ["true"], "files": "checks/hidden"}]


def paths(folder, name, protected=()):
    objects = MemoryObjects()
    inputs = read_inputs(load_study(folder), objects, protected)
    return sorted(path for path, _ in trees.walk(objects, inputs.folders[name]))


def test_the_studys_own_folder_gives_only_the_workspace(tmp_path):
    names = [
        "app.py",
        "checks/hidden/t",
        "arms/b/AGENTS.md",
        "p.md",
        ".git/HEAD",
        "old/sealrun-store",
        "cache/x",
    ]
    tasks = [{"id": "t", "prompt_file": "p.md", "checks": HIDDEN}]
    study(tmp_path, dict.fromkeys(names, "x"), files=".", arms={"b": {"files": "arms/b"}}, tasks=tasks)
    assert paths(tmp_path, ".", [tmp_path / "cache"]) == ["app.py"]
    assert paths(tmp_path, "arms/b") == ["AGENTS.md"]
    assert "`.git`" in load_study(tmp_path).warnings[0]


def test_links_do_not_bring_hidden_files_in(tmp_path):
    write(tmp_path, {"repo/app.py": "", "repo/hidden/t": "", "repo/store/x": "", "repo/lib/.git/HEAD": ""})
    folder = study(tmp_path / "study", files="../alias", tasks=[{**TASK, "checks": HIDDEN}])
    (tmp_path / "alias").symlink_to("repo")
    (folder / "checks").symlink_to("../repo")
    (tmp_path / "repo/copy.yaml").hardlink_to(folder / "study.yaml")
    assert paths(folder, "../alias", [folder / "checks/store"]) == [
        "app.py",
        "lib",
        "lib/.git",
        "lib/.git/HEAD",
    ]
    assert any("every branch" in warning for warning in load_study(folder).warnings)


def test_a_first_run_does_not_change_the_inputs(tmp_path):
    def digest():
        return read_inputs(load_study(tmp_path), HashOnly(), [tmp_path / "artifacts/store"]).digest()

    study(tmp_path, {"app.py": ""}, files=".")
    before = digest()
    (tmp_path / "artifacts").mkdir()
    assert digest() == before
    write(tmp_path, {"artifacts/store/pack": "", "other/deep/store/sealrun-store": ""})
    assert digest() == before
    write(tmp_path, {"artifacts/notes": ""})
    assert digest() != before


def test_the_editors_schema_is_no_input(tmp_path):
    study(tmp_path, {"app.py": ""}, files=".")
    before = read_inputs(load_study(tmp_path), HashOnly(), [])
    write(tmp_path, {"study.schema.json": "{}"})
    assert read_inputs(load_study(tmp_path), HashOnly(), []) == before
    assert paths(tmp_path, ".") == ["app.py"]


def test_the_store_cannot_be_a_workspace(tmp_path):
    with pytest.raises(InputError, match="store, cache or scratch"):
        paths(study(tmp_path, {"s/runs/a": ""}, files="s/runs"), "s/runs", [tmp_path / "s"])


def test_only_installed_studies_lose_their_compiled_files(tmp_path, monkeypatch):
    study(tmp_path, {"w/__pycache__/a.pyc": ""}, files="w")
    assert paths(tmp_path, "w") == ["__pycache__", "__pycache__/a.pyc"]
    monkeypatch.setattr(bundled, "folder", lambda name: tmp_path.parent)
    assert paths(tmp_path, "w") == []


def test_changes_are_named_by_file(tmp_path):
    objects = MemoryObjects()
    study(
        tmp_path,
        {"w/a/b": "1", "w/c": "", "checks/hidden/t": "1"},
        files="w",
        tasks=[{**TASK, "checks": HIDDEN}],
    )
    before = read_inputs(load_study(tmp_path), objects, [])
    write(tmp_path, {"w/a/b": "2", "checks/hidden/t": "2", "study.yaml": load_study(tmp_path).source + b"\n"})
    after = read_inputs(load_study(tmp_path), objects, [])
    assert changed_files(before, after, objects) == ["checks/hidden/t", "study.yaml", "w/a/b"]
