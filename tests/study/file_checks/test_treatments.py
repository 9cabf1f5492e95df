"""`plan` warns where a treatment would leak or miss a part."""

import pytest

from sealrun.study.file_checks.mentions import imports_in, links_in
from sealrun.study.loader import load_study
from tests.support.lab import CLAUDE, CODEX, task
from tests.support.repository import commit
from tests.support.study_folder import write

SKILL = "---\nname: tidy\ndescription: Tidies.\n---\nSort.\n"
AT = "arm/.claude/skills/tidy"


def warnings(lab, **keys):
    defaults = {"actor": CLAUDE, "arms": {"a": {}, "b": {"files": "arm"}}}
    lab.write(providers=lab.script({"say": "ok"}), **defaults | keys)
    return "\n".join(load_study(lab.study).warnings)


def test_code_addresses_and_anchors_name_no_file():
    text = "See @a.md, (@b/c.md#top) jo@x.org `@d.md`\n```\n@e.md [f](f.md)\n```\n"
    text += "[g](../g%20h.md#x) [i](http://i) [j](#j)"
    assert (imports_in(text), links_in(text)) == (["a.md", "b/c.md"], ["../g h.md"])


@pytest.mark.parametrize(
    ("files", "keys", "said"),
    [
        (
            {"arm/CLAUDE.md": "@a.md", "arm/a.md": "@b.md @alice"},
            {},
            "`a.md` imports `b.md`, which the actor",
        ),
        ({"arm/AGENTS.md": "@a.md", "arm/a.md": "x"}, {"actor": CODEX}, "codex loads no imports"),
        ({"arm/CLAUDE.md": "@a.md", "all/a.md": "x"}, {"files": "all"}, "an arm without the first still has"),
        ({f"{AT}/SKILL.md": SKILL + "[r](../r.md)"}, {}, "links to `.claude/skills/r.md`"),
        ({f"{AT}/SKILL.md": SKILL, f"{AT}/evals/evals.json": "{}"}, {}, "expected answers"),
        ({f"{AT}/SKILL.md": SKILL, "all/tidy/SKILL.md": SKILL}, {"files": "all"}, "`all` has a copy"),
        (
            {"arm/CLAUDE.md": "x", "h/.claude/CLAUDE.md": "x"},
            {"actor": CLAUDE | {"home": "h"}},
            "`h` has a copy",
        ),
        ({"arm/.codex/hooks.json": "{}"}, {"actor": CODEX}, "codex ignores"),
        ({"arm/x": ""}, {"actor": CODEX, "environment": {"env": {"LANG": "de"}}}, "codex sets LANG"),
        ({"arm/x": ""}, {"chain": True, "keep_home": True}, "every arm remember"),
    ],
)
def test_a_leak_or_a_missing_part_is_named(lab, files, keys, said):
    write(lab.study, files)
    found = warnings(lab, **keys)
    assert said in found
    assert "\n" not in found


def test_a_whole_treatment_gets_no_warning(lab):
    files = {"arm/CLAUDE.md": "Ask @alice. @a.md @README.md", "arm/a.md": "@CLAUDE.md", "all/README.md": "r"}
    write(lab.study, files | {f"{AT}/SKILL.md": SKILL + "[r](../../../README.md) [example](out.txt)"})
    assert (
        warnings(lab, files="all", chain=True, arms={"a": {}, "b": {"files": "arm", "keep_home": True}}) == ""
    )


def test_what_a_commit_lacks_or_adds_is_named(lab):
    repo = lab.root / "repo"
    commit(repo, {"CLAUDE.md": "@new.md @AGENTS.md", "AGENTS.md": "Rules."})
    commit(repo, {"test_fix.py": "answer"})
    write(repo, {"new.md": "x", "CLAUDE.md": "Edited."})
    older = task(files={"git": "../repo", "ref": "HEAD~"})
    found = warnings(
        lab, files={"git": "../repo"}, tasks=[older], arms={"a": {"remove": ["CLAUDE.md"]}, "b": {}}
    )
    for said in ("`test_fix.py`", "not in the study's commit", "imports `AGENTS.md`", "not committed, which"):
        assert said in found
