"""What is done with each study under `studies/`, and which of its runs and bundles the corpus keeps."""

import csv
import shutil
import subprocess

from tests.corpus.writer import crashes
from tests.corpus.writer.release import PAUSED
from tests.support.attesting import Tsa, make_key, serving

SIGNED = ("--signers", "signers")


def run_only(release):
    release.keep("run", release.finish("run", release.study))


def private(release):
    original = release.finish("run", release.study)
    release.keep("run", original)
    _publish(release, original, "-o", "published.zip")
    release.keep("published-export", "published.zip")


def retries(release):
    release.keep("run", release.finish("run", release.study))
    retry = ("retry", "latest", "--reason", "The provider is back.")
    release.keep("retried", release.finish(*retry, then=("resume", "latest")))


def budget(release):
    release.call("run", release.study, codes=[PAUSED])
    release.keep("abandoned", release.finish("abandon", "latest", "--reason", "The budget is spent."))


def agents(release):
    release.finish("run", release.study)
    audited = release.finish("audit", "latest")
    release.keep("audited", audited)
    _publish(release, audited)


def reviews(release):
    key = _signing_key(release)
    release.keep("run", release.finish("run", release.study))
    release.keep("reviewed", release.finish("review", "latest", "--sign", key), *SIGNED)
    release.finish("review", "latest", "--with", release.study / "faulty-reviewers.yaml")
    release.call("review", "latest", "--with", release.study / "refused-key.yaml", codes=[PAUSED])
    release.call("review", "latest", "--close")
    handout = release.root / "handout"
    release.call("review", "latest", "--with", release.study / "no-reviewers.yaml", "--export", handout)
    sheet = _fill_sheet(next(handout.glob("*.csv")))
    release.call("review", "latest", "--import", sheet, "--reviewer", "outside", "--by", "model")
    audited = release.finish("audit", "latest")
    release.keep("audited", audited)
    published = _publish(release, audited, "--pattern", "ACME-[0-9]+", "--sign", key)
    release.keep("published", published, *SIGNED, "--original", audited)


def registered(release):
    key, tsa = _signing_key(release), Tsa(release.root / "tsa", days=36500)
    shutil.copy(tsa.roots, release.kept / "roots.pem")
    trial = release.json("trial", release.study, "--blocks", 1)
    release.keep("trial", trial["bundle"])
    attestations = ("--sign", key, "--ci-receipt", release.study / "ci-receipt.txt")
    with serving(tsa.reply) as url:
        release.call("freeze", release.study, *attestations, "--timestamp", url, "-o", release.root / "out")
    original = release.json("run", release.study, "--sign", key)
    release.call("export", original["bundle"], "-o", "export.tar.gz")
    for name, ref in (("run", original["bundle"]), ("export", "export.tar.gz")):
        release.keep(name, ref, *SIGNED, "--roots", "roots.pem")
    provider = ("--base-url", release.provider.url, "--key-env", "CORPUS_KEY")
    release.keep("replication", release.json("rerun", original["bundle"], *provider)["bundle"])
    with (release.study / "study.yaml").open("a") as manifest:
        manifest.write(
            f"amends: {{freeze: '{original['freeze']}', reason: The diagnostics were not declared.}}\n"
            f"diagnostics:\n  - {{note: A trial., run: {trial['run']}}}\n"
            "  - {note: Tried in a terminal., calls: 2, usage: {input: 100, output: 10}}\n"
        )
    release.keep("amended", release.finish("run", release.study))


def shards(release):
    release.call("freeze", release.study, "--shards", 2, "-o", release.root / "out")
    release.keep("open", release.json("run", release.study, "--shard", "1/2", codes=(0, PAUSED))["run"])


def repository(release):
    clone = release.root / "clone"
    shutil.move(release.study / "committed", clone)
    git = ["git", "-C", clone, "-c", "user.name=Author", "-c", "user.email=author@example.org"]
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Begin"]):
        subprocess.run([*git, *words], check=True)
    run_only(release)


def _signing_key(release):
    """The private key stays outside what is kept."""
    key, signers = make_key(release.root, "author")
    shutil.copy(signers, release.kept / "signers")
    return key


def _publish(release, original, *options):
    published = release.json("publish", original, *options)["bundle"]
    release.keep("published", published, "--original", original)
    return published


def _fill_sheet(path):
    with path.open(newline="", encoding="utf-8-sig") as blank:
        rows = list(csv.DictReader(blank))
    # By criterion, a verdict and a quote for each packet in turn. The rows that are left stay blank.
    entries = {
        "answer/polite": [("Pass", "submit"), ("fail", ""), ("pass", "words that are not there")],
        "answer/depth": [("2.0", "\u201csubmit\u201d"), ("7", ""), ("", ""), ("UNKNOWN", "")],
    }
    for row in rows:
        if entries.get(row["criterion"]):
            row["verdict"], row["quotes"] = entries[row["criterion"]].pop(0)
            row["explanation"] = "Model-labelled, to fill the sheet."
    with path.open("w", newline="", encoding="utf-8") as filled:
        writer = csv.DictWriter(filled, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


SCENARIOS = {
    "checks": run_only,
    "faults": run_only,
    "costs": run_only,
    "retries": retries,
    "budget": budget,
    "crashes": crashes.recovered,
    "open": crashes.left_open,
    "lingering": crashes.reconstructed,
    "edges": crashes.check_killed,
    "shards": shards,
    "repository": repository,
    "agents": agents,
    "memory": run_only,
    "reviews": reviews,
    "registered": registered,
    "private": private,
}
