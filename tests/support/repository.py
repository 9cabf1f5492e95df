"""Git repositories for tests, and starting workspaces that are frozen without an engine."""

import os
import subprocess

from sealrun.base.bundled import this_build
from sealrun.base.records import encode
from sealrun.store.objects.interface import MemoryObjects
from sealrun.store.snapshots import trees
from sealrun.study.frozen.freeze import Contents, Freeze, Launch
from sealrun.study.frozen.frozen_study import FrozenStudy
from sealrun.study.frozen.pins import ImagePin
from sealrun.study.frozen.repositories import with_repositories
from sealrun.study.frozen.schedule import make_schedule
from sealrun.study.inputs.profile_templates import render
from sealrun.study.inputs.stored_files import read_inputs
from sealrun.study.loader import load_study
from tests.support.study_folder import write

_NO_USER = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *words):
    done = subprocess.run(["git", "-C", folder, *words], capture_output=True, env=os.environ | _NO_USER)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="replace").strip()


def commit(folder, files):
    write(folder, files)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "--allow-empty", "-qm", "c")
    return git(folder, "rev-parse", "HEAD")


def frozen(folder):
    study, objects = load_study(folder), MemoryObjects()
    manifest, inputs = study.manifest, read_inputs(study, objects, ())
    record = Freeze(
        sealrun=this_build(),
        git=None,
        manifest_file="study.yaml",
        manifest=manifest,
        contents=Contents(inputs=inputs, rendered=render(manifest, inputs, objects)),
        image=ImagePin(id=trees.EMPTY, architecture="amd64", origin="built", reference="none"),
        launches={arm: Launch(argv=("cat",), env={}, home=trees.EMPTY) for arm in manifest.arms},
        schedule=make_schedule(manifest),
    )
    return FrozenStudy(objects.put(encode(with_repositories(record, objects, print))), objects)


def workspaces(folder, target):
    """The folder in which each chain starts, by arm and task."""
    study, found = frozen(folder), {}
    for chain in study.chains:
        found[chain.arm, chain.tasks[0]] = root = target / f"{chain.arm}-{chain.tasks[0]}"
        root.mkdir(parents=True)
        snapshot = study.starting_workspace(study.objects, study.assignments(chain)[0], None)
        for path, entry in trees.walk(study.objects, snapshot):
            if entry.kind == "folder":
                (root / path).mkdir()
            elif entry.kind == "link":
                (root / path).symlink_to(entry.target)
            else:
                (root / path).write_bytes(study.objects.read(entry.digest))
                (root / path).chmod(entry.mode)
    return found
