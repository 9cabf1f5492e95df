"""A study of an AGENTS.md on more-itertools (MIT licence, by Erik Rose and contributors), from PyPI.

The CLIs, containers and repository are real. The model is scripted, so this is no evidence about any model.
"""

import collections
import itertools
import os
import random
import shlex
import tarfile
import threading

import pytest

from sealrun.runtime.tools import package_index
from tests.support import troubles
from tests.support.lab import CLAUDE, CODEX, calls
from tests.support.repository import commit
from tests.support.upstream import runs, says, steps_taken

pytestmark = pytest.mark.engine

RELEASE = "more_itertools-10.8.0"
DIGEST = "sha256:f638ddf8a1a0d134181275fb5d58b086ead7c6a72429ad725c67503f13ba30bd"
RULE = "Give every new function a stub in the .pyi file beside its module."
# Each new function's body, and what it must give for [1, 2, 3].
FUNCTIONS = {
    "second": ("nth(iterable, 1)", "2"),
    "last_two": ("list(tail(2, iterable))", "[2, 3]"),
    "count_odd": ("quantify(iterable, lambda n: n % 2)", "2"),
}
LOOKS = [
    "git log --format=%s",
    "git ls-files",
    "cat pyproject.toml",
    "head -40 README.rst",
    "cat more_itertools/__init__.py",
    "grep -c '^def ' more_itertools/more.py more_itertools/recipes.py",
    *(f"sed -n {n},{n + 99}p more_itertools/recipes.py" for n in range(1, 1000, 100)),
    "head -30 more_itertools/recipes.pyi",
]


def steps(name, knows_rule):
    source = f"\n\ndef {name}(iterable):\n    return {FUNCTIONS[name][0]}\n"
    stub = f"def {name}(iterable: Iterable[Any]) -> Any: ...\n"
    return [
        *LOOKS,
        f"printf %s {shlex.quote(source)} >> more_itertools/recipes.py",
        f"printf %s {shlex.quote(stub)} >> more_itertools/recipes.pyi" if knows_rule else "git status -s",
        "python3 -B -m unittest tests.test_recipes.TakeTests tests.test_recipes.TailTests",
        "git diff",
    ]


class StumblingModel:
    """It keeps the rule only if its request holds it. One request in ten meets the next kind of fault."""

    def __init__(self):
        self.lock, self.random = threading.Lock(), random.Random(1)
        self.kinds, self.due = itertools.cycle(troubles.BEFORE_CONTENT), []
        self.faults, self.answered, self.served = collections.Counter(), [], collections.Counter()

    def __call__(self, request):
        with self.lock:
            self.due = self.due or self.random.sample([True] + [False] * 9, 10)
            if self.due.pop():
                self.faults[kind := next(self.kinds)] += 1
                served = troubles.BEFORE_CONTENT[kind](request)
                # A Messages stream gives its input in its opening event.
                if served.status == 200 and "/messages" in request.path:
                    self.served.update(input=1000, cached_input=400)
                return served
            usage = {
                "input": len(request.raw) // 4,
                "cached_input": 100,
                "output": self.random.randint(9, 99),
            }
            self.served.update(usage)
            self.answered.append(request.raw)
        name = next(name for name in FUNCTIONS if f"`{name}`".encode() in request.raw)
        left = steps(name, RULE.encode() in request.raw)[steps_taken(request) :]
        return runs(request, left[0], usage) if left else says(request, f"I added {name}.", usage)


@pytest.fixture
def repository(lab):
    files = package_index.files_of(lab.settings.package_index, "more-itertools")
    url = next(url for url, sha256 in files if f"sha256:{sha256}" == DIGEST)
    package_index.download(url, DIGEST, lab.root / "source.tar.gz")
    with tarfile.open(lab.root / "source.tar.gz") as archive:
        archive.extractall(lab.root, filter="data")
    commit(lab.root / RELEASE, {"AGENTS.md": f"# Working here\n\n{RULE}\n"})
    return lab.root / RELEASE


def task(name):
    works = f"from more_itertools.recipes import {name}; assert {name}([1, 2, 3]) == {FUNCTIONS[name][1]}"
    checks = [
        {"id": "works", "run": ["python3", "-c", works]},
        {"id": "tests", "run": ["python3", "-m", "unittest", "tests.test_recipes.NthTests"]},
        {"id": "stub", "file": "more_itertools/recipes.pyi", "contains": f"def {name}("},
    ]
    return {"id": name, "prompt": f"Add the recipe `{name}`.", "checks": checks}


@pytest.mark.parametrize("actor", [CODEX, CLAUDE], ids=["codex", "claude-code"])
def test_no_episode_is_lost_and_nothing_is_paid_twice(lab, upstream, repository, actor, monkeypatch):
    if host := os.environ.get("MODERN_DOCKER_HOST"):
        monkeypatch.setenv("DOCKER_HOST", host)
    upstream.answer = model = StumblingModel()
    price = {"input": 3, "cached_input": 0.3, "cache_write_input": 3.75, "output": 15}
    results = lab.run(
        actor=actor,
        providers={"main": upstream.providers["main"] | {"silence_seconds": 5}},
        files={"git": str(repository), "ref": "HEAD"},
        arms={"without": {"remove": ["AGENTS.md"]}, "with": {}},
        tasks=[task(name) for name in FUNCTIONS],
        repetitions=2,
        budget={"cost": 100},
        prices={actor["model"]: price},
    )
    for episode in results.episodes:
        assert episode.checks == {"works": True, "tests": True, "stub": episode.arm == "with"}, episode.detail
    made = calls(results)
    assert (len(made), len(model.answered)) == (12, 12 * 22)
    assert len(set(model.answered)) == len(model.answered)
    assert set(model.faults) == set(troubles.BEFORE_CONTENT)
    assert sum(call.requests for call in made) == len(upstream.requests)
    assert {key: sum(getattr(call.usage, key) for call in made) for key in model.served} == model.served

    asked = len(upstream.requests)
    replay = lab.json("replay", results.bundle)
    assert (replay["differences"], replay["not_replayable"], replay["calls"]) == ([], [], 12)
    assert len(upstream.requests) == asked
    print(f"\n{actor['cli']}, with a scripted model: {asked} requests, of which {dict(model.faults)} failed")
