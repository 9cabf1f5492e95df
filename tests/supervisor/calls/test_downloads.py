"""Calls and checks that download, from hosts that the tests serve."""

import pytest

from sealrun.base.records import WITHHELD
from sealrun.evidence.closure import objects_of
from sealrun.evidence.journals.entries import Receipt
from sealrun.report.content.presented import present
from tests.support.images import debian_image
from tests.support.lab import Lab, calls, outcomes, shell, task
from tests.support.sites import GET, Site, index_of
from tests.support.upstream import Tunnel

pytestmark = pytest.mark.engine
PYPI = ("pypi.org", "files.pythonhosted.org")


@pytest.mark.long
@pytest.mark.parametrize("way", ["directly", "behind a proxy"])
def test_pip_installs_over_https_and_replays_with_the_index_stopped(lab, way):
    install = (
        "python3 -m pip install -q --no-compile --target lib {0} && PYTHONPATH=lib python3 -Bc 'import {0}'"
    )
    check = {"id": "works", "run": ["sh", "-c", install.format("judge")]}
    lab.write(
        actor=shell(install.format("greeter")),
        environment={"image": debian_image("pip", ("python3-pip",)), "network": ["pypi"]},
        arms={"a": {}, "b": {}},
        tasks=[task(checks=[check])],
    )
    pages = index_of("greeter", "print('hello')") | index_of("judge", "")
    with Site(pages, PYPI, lab.root / "ca.pem") as index, Tunnel(index) as company:
        lab.env = index.env
        if way == "behind a proxy":
            lab.env |= {"SEALRUN_HOSTS": ",".join(PYPI), "https_proxy": company.address, "no_proxy": "-"}
        results = lab.json("run", lab.study)
    assert [(e["status"], e["calls"][0]["response"]) for e in results["episodes"]] == [
        ("passed", "hello\n")
    ] * 2
    assert sorted(each.path for each in index.asked) == sorted(pages)
    assert len(company.targets) == (4 if way == "behind a proxy" else 0)
    assert lab.json("verify", "latest", "--recheck")["ok"]
    assert lab.json("replay", "latest")["checks"] == 2
    evidence = lab.catalog.find("latest")
    assert not [each for each in objects_of(evidence) if b"PRIVATE KEY" in evidence.objects.read(each)]


def test_a_check_that_could_not_download_is_an_error_that_names_the_host(lab):
    with Site({"/tool": "true", "/down": (503, {}, "")}) as site:

        def fetching(name, url, then="false", **keys):
            return task(name, checks=[{"id": "c", "run": ["sh", "-c", f"{GET} {url} && {then}"], **keys}])

        tasks = [
            fetching("refused", "https://pypi.org/simple/"),
            fetching("negated", "http://tools.test/", negate=True),
            fetching("anyway", "http://tools.test/", "true || true"),
            fetching("down", f"http://{site.address}/down"),
            fetching("fails", f"http://{site.address}/tool"),
            fetching("passes", f"http://{site.address}/tool", "true"),
        ]
        for each in tasks:
            each["checks"][0]["network"] = [site.address]
        results = lab.run(actor=shell(f"{GET} http://{site.address}/actor || echo ok"), tasks=tasks)
        found = lab.json("validate", lab.study, exits=1)
    errors = dict.fromkeys(("refused", "negated", "anyway", "down"), ("error", "check"))
    assert outcomes(results) == errors | {"fails": ("failed", None), "passes": ("passed", None)}
    details = {episode.task: episode.detail for episode in results.episodes}
    assert "pypi.org (it is not in `network`). Add pypi to `network`" in details["refused"]
    assert f"{site.address} (it answered 503)" in details["down"]
    assert "/actor" not in [each.path for each in site.asked]
    assert found["network"] == ["pypi", "tools.test"]


def test_the_report_lists_hosts_and_flags_the_answer_and_a_publication_keeps_private_bytes(lab):
    answer = "def total(rows):\n    return sum(row.price * row.count for row in rows if row.count)\n"
    lab.file("solution/total.py", answer)
    with Site({"/docs": "How to add.", "/leak": f"<pre>\n{answer}</pre>"}) as site:
        results = lab.run(
            actor=shell(f'{GET} http://{site.address}/"$(cat)" >/dev/null; echo ok'),
            environment={"network": [site.address]},
            tasks=[task(name, name, solution={"files": "solution"}) for name in ("docs", "leak")],
        )
    shown = present(lab.catalog.find(results.bundle))
    assert [(use.host, use.by, use.requests) for use in shown.downloads.hosts] == [
        (site.address, "the actor", 2)
    ]
    assert [(each.episode, each.reason) for each in shown.downloads.possible_answers] == [
        ("default/only/1/leak", "text")
    ]
    assert b"may have downloaded the answer" in lab.cli("show", "latest")[0]

    published = lab.catalog.find(lab.json("publish", "latest")["bundle"])
    events = [event for chain in published.study.chains for event in published.journal(chain).events]
    assert {e.fetches.requests[0].response for e in events if isinstance(e, Receipt)} == {WITHHELD}
    assert (
        "2 of its downloads are withheld"
        in lab.json("verify", published.bundle_digest)["abilities"]["replay"]["reasons"]
    )


def test_a_strangers_bundle_opens_nothing_until_each_host_is_allowed(lab):
    with Site({"/a": "ok"}) as site:
        lab.run(actor=shell(f"{GET} http://{site.address}/a"), environment={"network": [site.address]})
        lab.cli("export", "latest", "-o", lab.root / "theirs.zip")
        site.asked.clear()
        (lab.root / "other").mkdir()
        other, bundle = Lab(lab.root / "other"), lab.root / "theirs.zip"
        assert other.json("replay", bundle, "--trust")["ok"]
        assert f"--allow-host {site.address}" in other.cli("rerun", bundle, "--trust", exits=2)[1]
        assert site.asked == []
        again = other.json("rerun", bundle, "--trust", "--allow-host", site.address)
    assert (again["episodes"][0]["status"], len(site.asked)) == ("passed", 1)


def test_the_proxy_works_through_files_too(lab):
    with Site({"/a": "ok" * 400_000}) as site:
        lab.write(
            actor=shell(f"{GET} http://{site.address}/a | wc -c; echo ok"),
            environment={"network": [site.address]},
        )
        lab.env = {"SEALRUN_TRANSPORT": "files"}
        assert lab.json("run", lab.study)["episodes"][0]["calls"][0]["response"] == "800000\nok\n"


def test_with_no_network_there_is_no_proxy(lab):
    results = lab.run(actor=shell("env | grep -ci 'proxy\\|cert'; echo ok"))
    assert calls(results)[0].response == "0\nok\n"
