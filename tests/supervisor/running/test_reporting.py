"""A run that was sealed, and stopped before it reported, is not paid for again."""

import shutil

import pytest

import sealrun
from sealrun.api import runs
from sealrun.base.records import WITHHELD
from sealrun.errors import InputError
from sealrun.evidence.catalog import Catalog
from sealrun.store.backends.location import open_backend
from sealrun.study.loader import load_study
from tests.support.lab import Lab, LabContext, shell


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("sealed"))
    lab.write(actor=shell("echo ok"))
    runs.run(LabContext(lab), load_study(lab.study))
    return lab


@pytest.fixture
def unreported(lab, sealed, monkeypatch):
    """The run's id, in a copy of its store."""
    shutil.copytree(sealed.store, lab.store)
    shutil.copytree(sealed.study, lab.study)
    monkeypatch.setenv("SEALRUN_SCRATCH", str(lab.scratch))
    return lab.catalog.runs()[0].id


@pytest.mark.engine
def test_it_is_reported_once_and_then_another_is_started(lab, unreported):
    assert lab.json("run", lab.study)["run"] == unreported
    assert lab.run().earlier_runs == (unreported,)


@pytest.mark.engine
def test_python_returns_it_and_a_shard_names_it(lab, unreported):
    with pytest.raises(InputError, match=f"sealrun resume {unreported}"):
        runs.run(LabContext(lab), load_study(lab.study), shard="1/2")
    assert sealrun.run_study(lab.study, store=lab.store).run == unreported
    assert not lab.catalog.is_unreported(unreported)


@pytest.mark.engine
@pytest.mark.parametrize("new", [True, False])
def test_new_or_changed_inputs_start_another(lab, unreported, new):
    if not new:
        lab.write(actor=shell("echo ok again"))
    assert lab.attempt(new).document.run != unreported


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_each_seal_of_a_supervisor_is_owed_one_report(lab, request, place):
    location = f"s3://{request.getfixturevalue('minio').bucket()}" if place == "s3" else str(lab.store)
    catalog = Catalog(open_backend(location))
    catalog.claim_run("s", WITHHELD, [], [])
    (run,) = catalog.runs()
    released, retried, reviewed = (f"sha256:{digit * 64}" for digit in "123")
    catalog.add_seal(run, released, after=0)
    assert not catalog.is_unreported(run.id)
    catalog.expect_report(run.id, after=1)
    catalog.add_seal(run, retried, after=1)
    catalog.note_reported(run.id, released)
    assert catalog.is_unreported(run.id)
    catalog.add_seal(run, reviewed, after=2)
    catalog.note_reported(run.id, reviewed)
    assert not catalog.is_unreported(run.id)
