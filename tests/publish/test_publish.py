"""A published bundle keeps its results, loses its secrets, and says what it cannot show."""

import json

import pytest

from sealrun.errors import InputError
from sealrun.evidence.closure import objects_of
from sealrun.publish.publish import publish, with_derivation
from sealrun.report.content.inspection.events import find_events
from sealrun.report.content.inspection.writes import find_writes
from sealrun.report.content.presented import present
from sealrun.store.snapshots import trees
from tests.support.lab import CLAUDE, CODEX, Lab, shell, task
from tests.support.upstream import says

pytestmark = pytest.mark.engine

# No frozen input spells these, since the shell puts them together.
PRINT = "k=sk-$(printf 'Q%.0s' $(seq 30)); echo $k ACME-$((6*7)) | tee note; echo HOME-$((6*7)) > ~/left"
SECRETS = ("sk-" + "Q" * 30, "ACME-42", "HOME-42")


def contents(evidence):
    return b"\n".join(map(evidence.objects.read, objects_of(evidence))).decode(errors="replace")


@pytest.mark.parametrize("actor", [CODEX, CLAUDE], ids=["codex", "claude"])
@pytest.mark.long
def test_a_real_cli_is_published_and_replays_elsewhere(lab, actor):
    lab.file("own/AGENTS.md", "Always be brief.\n")
    for folder in (".agents", ".claude"):
        lab.file(
            f"own/{folder}/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up.\n---\nTidy.\n"
        )
    providers = lab.script(
        {"when": {"step": 0}, "reasoning": "A-PRIVATE-THOUGHT", "run": PRINT}, {"say": "ok"}
    )
    before = lab.run(
        actor=actor, providers=providers, private=["model.yaml"], arms={"only": {"files": "own"}}
    )
    original = lab.catalog.find("latest")
    public = publish(lab.catalog, "latest", [r"ACME-\d+"])
    assert present(public).arms == before.arms
    assert present(public).episodes[0].treatment == before.episodes[0].treatment
    assert lab.catalog.find("latest").bundle_digest == before.bundle
    old, new = contents(original), contents(public)
    vendor = "You are Codex" if actor is CODEX else "You are a Claude agent"
    for secret in (*SECRETS, "A-PRIVATE-THOUGHT", vendor):
        assert secret in old
        assert secret not in new
    assert before.episodes[0].calls[0].workspace not in new
    assert with_derivation(lab.verify(public.bundle_digest), public, original).derived
    lab.cli("export", public.bundle_digest, "-o", lab.root / "bag")
    auditor = Lab(lab.root / "auditor")
    auditor.root.mkdir()
    verdict = auditor.json("verify", lab.root / "bag")
    assert (verdict["not_checkable"], verdict["bound_calls"]) == ([], 1)
    replayed = json.loads(auditor.start("replay", lab.root / "bag", "--trust", "--json").communicate()[0])
    assert (replayed["differences"], replayed["calls"]) == ([], 1)


def test_private_inputs_are_withheld_and_a_changed_score_stops_it(lab):
    lab.file("own/notes", "PRIVATE-NOTES")
    lab.file("hidden/test.sh", "echo HIDDEN-TEST; echo score: 0.5")
    checks = [
        {"id": "ran", "run": ["bash", "test.sh"], "files": "hidden"},
        {"id": "said", "response_contains": "ok"},
    ]
    before = lab.run(
        actor=shell("cat notes; echo ok$((6*7))"),
        arms={"open": {}, "closed": {"files": "own"}},
        tasks=[task(checks=checks)],
        private=["own", "hidden"],
    )
    with pytest.raises(InputError, match=r"would change a result.*checks\.said"):
        publish(lab.catalog, "latest", [r"ok\d+"])
    with pytest.raises(InputError, match="mark that input `private`"):
        publish(lab.catalog, "latest", ["cat notes"])
    digest = lab.json("publish", "latest")["bundle"]
    public, verdict = lab.catalog.find(digest), lab.verify(digest)
    assert present(public).arms == before.arms
    assert not [text for text in ("PRIVATE-NOTES", "HIDDEN-TEST") if text in contents(public)]
    assert (verdict.problems, verdict.episodes, verdict.episodes_on_trust) == ((), 1, 1)
    assert [able.possible for _, able in verdict.abilities] == ["in part", "in part", "no"]
    assert find_writes(public, present(public)).unknown == ("default/closed/1/t/1.1",)
    with pytest.raises(InputError, match="default/closed/1/t was given private inputs"):
        find_events(public, "default/closed/1/t")


def test_reviews_and_audits_are_rebuilt(lab, upstream):
    said = {"answer/kind": {"explanation": "So.", "quotes": ["ok ACME-42"], "verdict": "pass"}}
    upstream.answer = lambda request: says(request, json.dumps(said))
    review = {
        "rubrics": {"tone": {"judges": ["answer"], "criteria": {"kind": {"question": "Is it kind?"}}}},
        "reviewers": {"judge": {"provider": "main", "model": "m"}},
    }
    lab.run(actor=shell("echo ok ACME-$((6*7)) | tee ~/left"), providers=upstream.providers, review=review)
    lab.cli("review", "latest")
    lab.cli("audit", "latest")
    public = publish(lab.catalog, "latest", [r"ACME-\d+"])
    assert "ACME-42" not in contents(public)
    assert present(public).reviews[0].judgments[0].verdicts["answer/kind"].value == "pass"
    verdict = lab.json("verify", public.bundle_digest, "--original", "latest")
    assert (verdict["derived"], verdict["judgments"]) == (True, 1)
    assert verdict["not_checkable"] == [
        "review 2: its rules read the withheld HOME, so its flags are taken on trust"
    ]


@pytest.mark.parametrize(("then", "kind"), [("true", "pattern"), ("git gc -q", "git-pack")])
def test_a_repository_that_may_hold_a_secret_is_left_out_of_every_call(lab, then, kind):
    commit = "git add . && git -c user.name=a -c user.email=a@example.org commit -qm one"
    script = f"test -d .git || (git init -q && echo ACME-$((6*7)) > f && {commit} && rm f && {then}); echo ok"
    lab.run(actor=shell(script), chain=True, tasks=[task("one"), task("two")])
    public = publish(lab.catalog, "latest", [r"ACME-\d+"])
    assert lab.verify(public.bundle_digest).problems == ()
    assert any(kind in removal.kinds for removal in public.publication.removals)
    for episode in present(public).episodes:
        assert trees.read_tree(public.objects, episode.calls[0].workspace) == []


@pytest.mark.long
def test_reports_of_tests_are_redacted_and_their_verdicts_stay(lab):
    case = "<testcase name='$name'/><testcase name='uses-ACME-$((6*7))'/>"
    script = f'name=adds; echo "<testsuite>{case}</testsuite>" > report.xml'
    lab.file("hidden/test.sh", script.replace("uses", "HIDDEN"))
    junit = {"junit": "report.xml", "must_pass": ["adds"]}
    checks = [
        {"id": "open", "run": ["bash", "-c", script], **junit},
        {"id": "closed", "run": ["bash", "test.sh"], "files": "hidden", **junit},
    ]
    actor = shell("touch conftest.py ACME-$((6*7)).txt")
    (before,) = lab.run(actor=actor, tasks=[task(checks=checks)], private=["hidden"]).episodes
    public = publish(lab.catalog, "latest", [r"ACME-\d+"])
    (after,) = present(public).episodes
    assert after.checks == before.checks == {"open": True, "closed": True}
    assert [[flag.check for flag in each.flags] for each in (before, after)] == [["open", "closed"], ["open"]]
    assert [list(run.tests) for run in after.check_runs] == [
        ["adds", "uses-[masked:pattern]"],
        ["adds", "[masked:private-input]~2"],
    ]
    assert not [text for text in ("ACME-42", "HIDDEN") if text in contents(public)]
    assert lab.json("verify", public.bundle_digest, "--original", "latest")["derived"]
    assert lab.json("replay", public.bundle_digest)["differences"] == []


@pytest.mark.long
def test_a_prepared_home_is_published_with_a_warning_and_a_changed_one_is_withheld(lab):
    prepare = ["bash", "-c", "echo _authToken=$(printf 'a1B2%.0s' $(seq 9)) > ~/.npmrc"]
    tasks = [task("reads", "true"), task("writes", "echo HOME-$((6*7)) > ~/left")]
    lab.run(actor=shell("bash; echo ok"), environment={"prepare": prepare}, tasks=tasks)
    stdout, said = lab.cli("publish", "latest", "--json")
    assert "seems to hold a credential: the prepared HOME/.npmrc." in said
    public = lab.catalog.find(json.loads(stdout)["bundle"])
    calls = {episode.task: episode.calls[0] for episode in present(public).episodes}
    assert trees.find(public.objects, calls["reads"].home, ".npmrc")
    assert calls["writes"].home is None
    assert "HOME-42" not in contents(public)
    assert lab.json("verify", public.bundle_digest, "--original", "latest")["derived"]
    assert lab.json("replay", public.bundle_digest)["differences"] == []


@pytest.mark.long
def test_what_could_not_be_searched_is_named_and_the_copy_replays(lab):
    key = "sk-$(printf 'a1B2%.0s' $(seq 9))"
    script = (
        f"echo {key} | gzip > log.gz; head -c 20 log.gz > torn.gz; printf '%%PDF-1.7' > plan.pdf; echo ok"
    )
    lab.run(actor=shell(f"touch {key}.txt; {script}"))
    stdout, said = lab.cli("publish", "latest", "--json")
    assert "cannot be searched: 'torn.gz' in the workspace" in said
    assert "or the like): 'plan.pdf' in the workspace" in said
    public = lab.catalog.find(json.loads(stdout)["bundle"])
    assert "a1B2" * 9 not in contents(public)
    assert lab.json("replay", public.bundle_digest)["differences"] == []
