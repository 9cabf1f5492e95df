"""Development and demo sessions. `nox` alone runs lint and tests."""

import argparse
import json
from pathlib import Path

import nox

LOCK = "constraints.lock"

nox.options.sessions = ["lint", "tests"]
nox.options.reuse_venv = "yes"
nox.options.default_venv_backend = "venv"


def install(session: nox.Session, *extras: str) -> None:
    """Install once, and again only when the dependencies change, so that a warm session starts at once."""
    wanted = Path("pyproject.toml").read_text() + Path(LOCK).read_text()
    stamp = Path(session.virtualenv.location) / "installed.txt"
    if not stamp.exists() or stamp.read_text() != wanted:
        session.install(
            "--quiet", "--constraint", LOCK, "--editable", f".[{','.join(extras)}]" if extras else "."
        )
        stamp.write_text(wanted)


@nox.session
def demo(session: nox.Session) -> None:
    """Run the bundled study on real Codex with a scripted model, and verify it."""
    install(session)
    session.run("sealrun", "demo", *session.posargs)


@nox.session
def reproduce(session: nox.Session) -> None:
    """Run any study and verify it: nox -s reproduce -- STUDY [--store FOLDER]."""
    if not session.posargs:
        session.error("Name a study, as in: nox -s reproduce -- manifests/retention")
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--store")
    store = parser.parse_known_args(session.posargs)[0].store
    install(session)
    with session.chdir(session.invoked_from):
        printed = session.run("sealrun", "run", *session.posargs, "--json", silent=True, stderr=None)
        bundle = json.loads(str(printed))["bundle"]
        for command in ("show", "verify"):
            session.run("sealrun", command, bundle, *(["--store", store] if store else []))


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, on real containers where an engine answers."""
    install(session, "test")
    session.run("pytest", *(session.posargs or ["--numprocesses=3"]))


@nox.session
def faults(session: nox.Session) -> None:
    """Kill the supervisor 200 times, then kill containers and gateways, tear writes and fill disks."""
    install(session, "test")
    session.run("pytest", "tests/faults", "--timeout=1800", *session.posargs, env={"FAULTS": "full"})


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the direction of imports."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def lock(session: nox.Session) -> None:
    """Pin every dependency again. Pass `-- --upgrade` to move to newer versions."""
    session.install("--quiet", "uv")
    options = (
        "--quiet",
        "--all-extras",
        "--universal",
        "--no-header",
        "--no-annotate",
        "--python-version=3.11",
    )
    session.run("uv", "pip", "compile", *options, "--output-file", LOCK, "pyproject.toml", *session.posargs)
