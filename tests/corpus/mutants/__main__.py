"""Applies each mutation to a copy of sealrun, and requires the corpus's tests to fail on it."""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.corpus.mutants.mutations import MUTATIONS, NOT_IN_CORPUS

ROOT = Path(__file__).parents[3]
PACKAGE = Path("runner/sealrun")
TESTS = ["tests/corpus/test_results.py", "tests/corpus/test_records.py", "-k", "not report"]
# The corpus needs none of the shared fixtures, whose imports take longer than most mutants live.
OPTIONS = ["--confcutdir=tests/corpus", "-p", "no:cacheprovider", "--exitfirst", "--quiet", "--tb=line"]
TESTS_FAILED = 1


def main():
    parser = argparse.ArgumentParser(prog="nox -s mutants --")
    parser.add_argument("words", nargs="*", help="run only the mutants whose line holds one of these")
    words = parser.parse_args().words or [""]
    chosen = [mutant for mutant in mutants() if any(word in mutant[0] for word in words)]
    if not chosen:
        parser.error("no mutant's line holds those words")
    if (plain := run_tests()).returncode:
        sys.exit(f"The tests fail with no mutation:\n{plain.stdout}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        killed = list(pool.map(lambda mutant: is_killed(*mutant), chosen))
    survivors = [mutant[0] for mutant, noticed in zip(chosen, killed, strict=True) if not noticed]
    unexpected = [line for line in survivors if not any(gap in line for gap in NOT_IN_CORPUS)]
    print(f"The corpus noticed {sum(killed)} of {len(chosen)} mutants.")
    print(f"{len(survivors) - len(unexpected)} of the others change an outcome that it is known to lack.")
    sys.exit(bool(unexpected))


def mutants():
    for name, module, find_edits in MUTATIONS:
        path = ROOT / PACKAGE / module
        edits = list(find_edits(path.read_text())) if path.exists() else []
        if not edits:
            sys.exit(f"A `{name}` mutation no longer applies to {module}. Correct it in mutations.py.")
        for edit in edits:
            compile(edit.source, module, "exec")
            old, new = (" ".join(text.split())[:70] for text in (edit.old, edit.new))
            yield f"{name} {module}:{edit.line}  {old}  ->  {new}", module, edit.source


def is_killed(line, module, source):
    tested = run_tests({module: source})
    # A mutant that merely crashes shows nothing about the corpus.
    crashed = any(error in tested.stdout for error in ("NameError", "ImportError", "TypeError"))
    verdict = {0: "SURVIVED", TESTS_FAILED: "killed"}.get(None if crashed else tested.returncode, "BROKEN")
    print(f"{verdict:8} {line}", *([tested.stdout] if verdict == "BROKEN" else []), sep="\n", flush=True)
    return verdict == "killed"


def run_tests(changed=None):
    with TemporaryDirectory(prefix="mutant-") as folder:
        copy = Path(folder)
        shutil.copytree(ROOT / PACKAGE, copy / PACKAGE)
        (copy / "images").symlink_to(ROOT / "images")
        for module, source in (changed or {}).items():
            (copy / PACKAGE / module).write_text(source)
        command = [sys.executable, "-m", "pytest", *TESTS, *OPTIONS, f"--basetemp={copy / 'tmp'}"]
        env = os.environ | {"PYTHONPATH": str(copy / "runner")}
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


main()
