"""A small rubric, and judgments under it."""

from sealrun.judging.records import Judgment, Verdict
from sealrun.study.manifest.reviews import Criterion, Rubric

RUBRIC = Rubric(
    judges=("answer",),
    criteria={
        "right": Criterion(question="Is it <b>right</b>?"),
        "depth": Criterion(question="=How deep?", scale={"-1": "wrong", "2": "deep", "0": "thin"}),
    },
)


def judgment(episode, arm, reviewer, right, depth):
    verdicts = {
        f"answer/{name}": Verdict(value=value, reason=None if value else "an invented quote")
        for name, value in {"right": right, "depth": depth}.items()
    }
    where = {"packet": f"p-{episode}", "rubric": "quality", "episode": episode, "arm": arm}
    return Judgment(**where, reviewer=reviewer, made_by="model", model=None, reply=None, verdicts=verdicts)


JUDGMENTS = [
    judgment("e1", "base", "kind", "pass", "2"),
    judgment("e1", "base", "harsh", "fail", "0"),
    judgment("e2", "base", "kind", "pass", "-1"),
    judgment("e2", "base", "harsh", None, "-1"),
    judgment("e3", "skill", "kind", "pass", None),
    judgment("e3", "skill", "harsh", "pass", "2"),
]
