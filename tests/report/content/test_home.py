"""What an actor wrote to HOME is shown, without a CLI's own files."""

import pytest

from sealrun import api
from sealrun.report.terminal.inspection import show_story, show_writes
from tests.support.lab import Lab, LabContext, shell

pytestmark = pytest.mark.engine

SHOWN = [
    ".claude/CLAUDE.md",
    ".claude/agents/helper.md",
    ".claude/projects/-workspace/memory/MEMORY.md",
    ".codex/memories/lesson.md",
    ".codex/skills/own/SKILL.md",
    "notes.md",
    ".cache/pip/index",
]
LEFT_OUT = [".claude.json", ".codex/memories_1.sqlite", ".codex/sessions/a.jsonl", ".codex/skills/.system/a"]
EPISODE = "default/only/1/t"


@pytest.fixture(scope="module")
def wrote(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("wrote"))
    paths = " ".join(SHOWN + LEFT_OUT)
    lab.run(actor=shell(f"touch z; cd; for p in {paths}; do mkdir -p $(dirname $p); echo learnt > $p; done"))
    return lab


def text_of(parts):
    return "\n".join(getattr(part, "plain", "") for part in parts)


def test_writes_the_transcript_and_the_report_show_it(wrote):
    evidence, shown = wrote.catalog.find("latest"), [f"~/{path}" for path in SHOWN]
    found = api.results.writes(evidence).writes
    assert [(each.path, each.in_home) for each in found] == [("z", False), *((path, True) for path in shown)]
    story = api.results.transcript(evidence, EPISODE)
    assert [each.path for each in story.turns[0].home.paths] == shown
    assert "+++ b/~/notes.md\n    @@ -0,0 +1 @@\n    +learnt" in text_of(show_story(story))
    assert b'"~/notes.md"' in api.reports.render(LabContext(wrote), evidence, "latest", "html")


def test_a_withheld_home_is_said_to_be_unknown(wrote):
    public = api.sharing.publish(LabContext(wrote), "latest", [])
    found = api.results.writes(public)
    assert ([each.path for each in found.writes], found.unknown_home) == (["z"], (f"{EPISODE}/1.1",))
    assert "HOME has no snapshot here for 1 call" in text_of(show_writes(found))
    assert "HOME is withheld" in text_of(show_story(api.results.transcript(public, EPISODE)))
