"""Small git histories whose commits can be tasks, and a model that can do them."""

from sealrun.importers.commits.changes import read_change
from sealrun.importers.commits.repository import Repository
from tests.support.repository import git
from tests.support.upstream import runs, says, steps_taken

ADD = "def add(a, b):\n    return a + b  # the first fix\n"
MUL = "def mul(a, b):\n    return a * b  # the second fix\n"


def unit_test(assertion):
    return f"import unittest, calc\nclass Calc(unittest.TestCase):\n    def test(self): assert {assertion}\n"


CALC = {
    "Start": {"calc.py": "def add(a, b):\n    return abs(a) + b\n", "tests/__init__.py": ""},
    "Make add right for negative numbers": {
        "calc.py": ADD,
        "tests/test_add.py": unit_test("calc.add(-1, 1) == 0"),
        "AGENTS.md": "An earlier guide.\n",
    },
    "Offer the product of two numbers": {
        "calc.py": ADD + MUL,
        "tests/test_mul.py": unit_test("calc.mul(2, 3) == 6"),
    },
    "Guide the agents": {"AGENTS.md": "Keep to the HOUSE-RULE in all that you do.\n"},
}


def history(folder, commits):
    """Makes each commit, by an author of its own, and gives their ids. None deletes a file."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q")
    ids = []
    for message, files in commits.items():
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink() if text is None else (folder / name).write_text(text)
        git(folder, "add", "-A")
        author = ("-c", "user.name=t", "-c", f"user.email={len(ids)}@example.org")
        git(folder, *author, "commit", "--allow-empty", "-qm", message)
        ids.append(git(folder, "rev-parse", "HEAD"))
    return ids


def last_change(folder, before, after, message="Change what it does", check="t {tests}"):
    """The repository, and its second commit as `read_change` gives it."""
    history(folder, {"Start": before, message: after})
    repository = Repository(folder)
    return repository, read_change(repository, repository.history("HEAD", 1)[0], check)


def fixes_calc_if(word):
    """For an Upstream. It does the work only if the word is in its request."""

    def answer(request):
        if word.encode() not in request.raw or steps_taken(request):
            return says(request, "That is all.")
        return runs(request, f"cat > calc.py <<'END'\n{ADD}{MUL}END")

    return answer
