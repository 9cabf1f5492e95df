from tests.support.manual import TOP

REFERENCE = TOP / "artifacts/reference/format-1.zip"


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
