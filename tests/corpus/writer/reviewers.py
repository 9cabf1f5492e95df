"""What the corpus's model reviewers say. They are scripts, and judge nothing."""

import json
import re

# What each changes in a sound verdict on a pass/fail criterion.
CHANGES = {
    "lenient": {},
    "strict": {"verdict": "FAIL"},
    "undecided": {"verdict": "UNKNOWN"},
    "off-scale": {"verdict": "maybe"},
    "no-verdict": {"verdict": None},
    "no-quote": {"quotes": []},
    "blank-quote": {"quotes": [" "]},
    "false-quote": {"quotes": ["words that are not there"]},
    "false-source": {"sources": ["nowhere"]},
    "bad-quotes": {"quotes": "no list"},
}
UNREADABLE = {"prose": "It looks fine.", "mute": "", "repeats": '{"a": 1, "a": 2}'}
REVIEWERS = CHANGES.keys() | UNREADABLE.keys()


def review(reviewer, text):
    """`text` is all that the request says."""
    if reviewer in UNREADABLE:
        return UNREADABLE[reviewer]
    parts = dict(re.findall(r'<judged-\w+ name="(\w+)">\n(.{1,12})', text))
    verdicts = {}
    for part, criterion in re.findall(r'^  "(\w+)/(\w+)": ', text, re.MULTILINE):
        entry = {"quotes": [parts.get(part, "")], "explanation": "Scripted.", "verdict": "pass"}
        scored = {"verdict": 1 if reviewer == "strict" else 2} if criterion == "depth" else {}
        verdicts[f"{part}/{criterion}"] = entry | CHANGES[reviewer] | scored
    return f"```json\n{json.dumps(verdicts)}\n```" if reviewer == "strict" else json.dumps(verdicts)
