"""`-nt` stands for a build tool here: it is the comparison that make, cargo and Python's cache rest on."""

import pytest

from tests.support.lab import calls, outcomes, shell, task

pytestmark = pytest.mark.engine

# Each pair has its output once before and once after its source, in the order of names.
BUILD = "for p in 'a.out b.src' 'd.out c.src'; do set -- $p; [ ! $2 -nt $1 ] || cp $2 $1; done"
CHECK = [{"id": "built", "run": ["bash", "-c", f"{BUILD}; grep -q new a.out && grep -q new d.out"]}]


def start(lab):
    for name in ("b.src", "c.src"):
        lab.file(f"start/{name}", "old\n")


@pytest.mark.parametrize("ignored", ["", "*.out\n"], ids=["tracked", "ignored"])
def test_a_check_never_tests_stale_output(lab, ignored):
    start(lab)
    lab.file("start/.gitignore", ignored)
    edit = "sleep 0.05; echo {} | tee b.src c.src".format
    tasks = [
        task("edited-after-the-build", f"{BUILD}; {edit('new')}", CHECK),
        task("broken-after-the-build", f"{edit('new')}; {BUILD}; {edit('bad')}", CHECK),
        task("put-back", f"{edit('new')}; {BUILD}; {edit('old')}", CHECK),
    ]
    results = lab.run(actor=shell("bash"), files="start", tasks=tasks)
    assert {name: status for name, (status, _) in outcomes(results).items()} == {
        "edited-after-the-build": "passed",
        "broken-after-the-build": "failed",
        "put-back": "failed",
    }


def test_prepared_output_is_fresh_until_an_arm_changes_its_source(lab):
    start(lab)
    lab.file("arm/c.src", "new\n")
    results = lab.run(
        actor=shell("for f in b.src:a.out c.src:d.out; do [ ${f%:*} -nt ${f#*:} ] && echo $f; done; echo ok"),
        files="start",
        environment={"prepare": ["bash", "-c", BUILD]},
        arms={"plain": {}, "changed": {"files": "arm"}},
    )
    assert {e.arm: e.calls[0].response for e in results.episodes} == {
        "plain": "ok\n",
        "changed": "c.src:d.out\nok\n",
    }
    assert len(calls(results)) == 2


@pytest.mark.parametrize("output", ["~/app", "app.out"])
def test_prepared_output_is_built_again_wherever_it_is_and_however_the_source_changed(lab, output):
    lab.file("start/.gitignore", "*.out\n")
    lab.file("start/app.src", "old\n")
    lab.file("start/other.src", "new\n")
    build = f"[ ! app.src -nt {output} ] || cp app.src {output}"
    check = [{"id": "built", "run": ["bash", "-c", f"{build}; grep -q new {output}"]}]
    tasks = [task("edited", "echo new > app.src", check), task("moved", "mv other.src app.src", check)]
    prepare = {"prepare": ["bash", "-c", build]}
    results = lab.run(actor=shell("bash"), files="start", environment=prepare, tasks=tasks)
    assert [episode.status for episode in results.episodes] == ["passed", "passed"]
