import zipfile

from sealrun import open_bundle
from sealrun.verify.bundle import verify
from tests.support.bags import Bag, compact
from tests.support.manual import TOP

REFERENCE = TOP / "artifacts/reference/format-1.zip"
CHECKS = TOP / "artifacts/reference/checks-1.zip"


def test_the_reference_bundle_of_format_1_opens_and_verifies_with_no_engine(lab):
    """It stands for every bundle that users hold. If this fails, mend the code, and never the bundle."""
    lab.env["DOCKER_HOST"] = f"unix://{lab.root}/no-engine"
    verdict = lab.json("verify", REFERENCE)
    assert (verdict["problems"], verdict["episodes"], verdict["judgments"]) == ([], 6, 6)
    assert verdict["bound_calls"] == verdict["traced_calls"] > 6
    shown = lab.json("show", REFERENCE)
    assert [(arm["passed"], arm["measures"]["zero_reply_fit"] == 3) for arm in shown["arms"].values()] == [
        (3, False),
        (3, True),
    ]


def test_the_reference_bundle_of_checks_verifies_with_both_verdicts_of_each(lab):
    assert verify(lab.catalog, str(CHECKS), strict=True).ok
    verdicts = {
        pair for episode in open_bundle(CHECKS).results()["episodes"] for pair in episode["checks"].items()
    }
    kinds = ("exists", "contains", "lacks", "said", "tests")
    assert verdicts == {(kind, held) for kind in kinds for held in (True, False)}


def test_a_contradiction_in_a_released_bundle_fails_only_a_strict_check():
    with zipfile.ZipFile(CHECKS) as archive:
        bag = Bag({name.partition("/")[2]: archive.read(name) for name in archive.namelist()})
    head = bag.find().bundle.chains["default/only/1/right"]
    entry = bag.read(head)
    entry["event"]["relaxed"] = ["root"]
    bag.replace(head, compact(entry)).tidy()
    (warning,) = verify(bag, "").warnings
    assert "relaxes root, but the freeze relaxes nothing" in warning
    assert (verify(bag, "").ok, verify(bag, "", strict=True).ok) == (True, False)
