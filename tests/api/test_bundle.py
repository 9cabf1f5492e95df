"""The public API opens a bundle and gives flat rows."""

import pytest

import sealrun

REFERENCE = "artifacts/reference/format-1.zip"


def test_a_bundle_gives_flat_rows_that_agree_with_its_results():
    bundle = sealrun.open_bundle(REFERENCE)
    results, rows = bundle.results(), bundle.episodes()
    assert bundle.problems() == []
    assert (bundle.digest, bundle.run) == (results["bundle"], results["run"])
    assert [(row["arm"], row["status"]) for row in rows] == [
        (e["arm"], e["status"]) for e in results["episodes"]
    ]
    assert [row["difference"] for row in bundle.comparisons()] == [
        c["difference"] for c in results["comparisons"]
    ]
    values = [value for row in rows + bundle.comparisons() for value in row.values()]
    assert all(value is None or isinstance(value, str | int | float) for value in values)
    assert b"Tidemark" in bundle.read(results["episodes"][0]["calls"][0]["prompt"])


def test_a_wrong_reference_is_one_of_our_errors(tmp_path):
    with pytest.raises(sealrun.InputError, match="has no runs"):
        sealrun.open_bundle(store=tmp_path)
    with pytest.raises(sealrun.EvidenceError, match="is missing"):
        sealrun.open_bundle(REFERENCE).read("sha256:" + "1" * 64)


def test_every_public_name_exists():
    assert all(getattr(sealrun, name) for name in sealrun.__all__)
    assert not hasattr(sealrun, "Evidence")
