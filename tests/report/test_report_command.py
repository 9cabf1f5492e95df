import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sealrun.cli.main import app
from sealrun.errors import EvidenceError, InputError
from sealrun.evidence.exports import open_export
from sealrun.report.files.targets import save_file, save_folder
from tests.support.forgery import Forgery
from tests.support.lab import shell
from tests.support.manual import TOP

REFERENCE = TOP / "artifacts/reference/format-1.zip"


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(*args, ref=REFERENCE):
    return CliRunner().invoke(app, ["report", str(ref), *map(str, args)], catch_exceptions=False)


def test_a_report_needs_no_engine_and_is_the_same_bytes_in_another_process(lab):
    lab.env |= {"DOCKER_HOST": f"unix://{lab.root}/no-engine", "TZ": "Asia/Tokyo"}
    Path("matplotlibrc").write_text("font.size: 30\nsvg.fonttype: none\nfigure.facecolor: red\n")
    written = lab.json("report", REFERENCE, "--format", "charts", "-o", "new/charts")
    Path("matplotlibrc").unlink()
    report("--format", "charts", "-o", "again")
    files = [Path(name) for name in written["files"]]
    assert (len(files), written["size"]) == (3, sum(file.stat().st_size for file in files))
    assert written["bundle"] == open_export(REFERENCE).bundle_digest
    assert all(file.read_bytes() == Path("again", file.name).read_bytes() for file in files)


@pytest.mark.parametrize(("name", "kind"), [("a.MD", "md"), ("a.csv", "csv"), ("a", "html")])
def test_the_suffix_chooses_the_format_and_stdout_gets_the_same_bytes(name, kind):
    written = json.loads(report("-o", name, "--json").stdout)
    assert (written["format"], written["files"], written["warnings"]) == (kind, [name], [])
    assert Path(name).read_bytes() == report("--format", kind, "-o", "-").stdout_bytes


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-o", ""], "-o is empty"),
        (["-o", "folder"], "is a folder"),
        (["-o", "new/"], "names a folder"),
        (["-o", "file/a.md"], "file is not a folder"),
        (["-o", "file", "--format", "atif"], "is not a folder"),
        (["-o", "-", "--format", "charts"], "several files"),
        (["-o", "-", "--json"], "both want stdout"),
        (["-o", "plot.png"], "--format charts"),
        (["-o", "run.zip", "--format", "md"], "would change the evidence"),
    ],
)
def test_a_bad_target_is_refused_and_nothing_changes(args, message):
    Path("folder").mkdir()
    Path("file").write_text("mine")
    shutil.copy(REFERENCE, "run.zip")
    with pytest.raises(InputError, match=message):
        report(*args, ref="run.zip")
    assert sorted(map(str, Path().rglob("*"))) == ["file", "folder", "run.zip"]
    assert (Path("file").read_text(), Path("run.zip").read_bytes()) == ("mine", REFERENCE.read_bytes())


def test_a_folders_other_files_stay():
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    for _ in range(2):
        assert "also holds 1 file" in report("--format", "atif", "-o", "out").stderr
    assert (Path("out/notes.txt").read_text(), len(list(Path("out").iterdir()))) == ("mine", 7)


@pytest.mark.parametrize("target", ["out", "new"])
def test_a_failure_half_way_leaves_the_earlier_report(target):
    def files():
        yield "a.json", b"new"
        raise EvidenceError("damaged")

    save_folder(Path("out"), [("a.json", b"old")])
    with pytest.raises(EvidenceError):
        save_folder(Path(target), files())
    assert sorted(map(str, Path().rglob("*"))) == ["out", "out/a.json"]
    assert Path("out/a.json").read_bytes() == b"old"


def test_a_replaced_report_keeps_its_link_and_its_mode():
    Path("real.md").touch(0o600)
    Path("link.md").symlink_to("real.md")
    save_file(Path("link.md"), b"new")
    assert (Path("real.md").read_bytes(), Path("real.md").stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.engine
def test_sealed_results_that_flatter_are_named_and_not_reported(lab):
    bundle = lab.run(actor=shell("echo =no")).bundle
    assert "disagree" not in report("--store", lab.store, "-o", "true.csv", ref=bundle).stderr
    forgery = Forgery(lab, bundle)
    forgery.results["episodes"][0]["status"] = "passed"
    done = report("--store", lab.store, "--format", "csv", "-o", "-", ref=forgery.seal())
    assert "the sealed results disagree with the evidence" in done.stderr
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert (row["status"], row["check:said"], row["response"].strip()) == ("failed", "0", "'=no")
    with pytest.raises(InputError, match="nothing to plot"):
        report("--store", lab.store, "--format", "charts", "-o", "charts", ref=bundle)
    with pytest.raises(InputError, match="would change the evidence"):
        report("--store", lab.store, "-o", lab.store / "a.md", ref=bundle)
