"""Finds what a commit's tests need of its fix by name: signatures, fields and exact texts, but no logic."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from sealrun.importers.commits.changes import Change
from sealrun.importers.commits.declarations import declarations_in, is_comment, parsed
from sealrun.importers.commits.repository import Repository

_MOST_TEXTS = 10
_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_STRING = re.compile(r"""(["'`])((?:(?!\1)[^\\\n]|\\.)*)\1""")
_PLACEHOLDER = re.compile(r"\$?\{[^}]*\}|%[-#+\d.]*[a-z]")
_DEFAULT = re.compile(r" ?= ?[^,)]+")
_IMPORT = re.compile(
    r"""\s*(?:(?:from|import|export|pub use|(?:module\.)?exports)\b|.*\brequire\(|["']?[\w$]+["']?,?\s*\Z)"""
)
_INDEX = re.compile(r"(?:^|/)(?:__init__\.py|index\.[cm]?[jt]s|lib\.rs|mod\.rs)\Z")


@dataclass(frozen=True)
class Needs:
    """What a prompt must say for the tests to be fair."""

    # By file, the signatures and names that the fix adds or changes, and that the new tests use.
    names: dict[str, list[str]]
    texts: list[str]


def needs_of(repository: Repository, change: Change) -> Needs:
    tests = "\n".join(line for line in change.added_tests if not is_comment(line))
    used, names, texts = set(_WORD.findall(tests)), dict[str, list[str]](), list[str]()
    edits = [_Edit(repository, change, path) for path in change.code]
    declared = {edit.path: edit.declarations(used) for edit in edits}
    known = {name for found in declared.values() for name in found.values()}
    listed = set(_WORD.findall(" ".join(shown for found in declared.values() for shown in found)))
    for edit in edits:
        # Attributes, options and constants: any word that the fix and its tests bring in together.
        shared = sorted(word for word in edit.words() & used - listed if len(word) > 2)
        new = set(shared) - repository.words_in(change.parent, shared)
        passed_on = edit.exports(used if _INDEX.search(edit.path) else known) - set(
            declared[edit.path].values()
        )
        if found := [*declared[edit.path], *sorted(new | passed_on)]:
            names[edit.path] = found
        listed |= new
        texts += (text for text in _shared_texts(edit.strings(), tests) if text not in edit.before)
    return Needs(names, [text for text in dict.fromkeys(texts) if text not in listed][:_MOST_TEXTS])


class _Edit:
    """What the fix does to one file."""

    def __init__(self, repository: Repository, change: Change, path: str) -> None:
        self.path = path
        self.before, self._after = (repository.text(ref, path) for ref in (change.parent, change.commit.id))
        self._added = [
            line for line in repository.changed_lines(change.commit, [path])[1] if not is_comment(line)
        ]
        self._module = parsed(path, self._after)

    def declarations(self, used: set[str]) -> dict[str, str]:
        """The new or changed ones, as they are shown, with their names. A new default may be the fix."""
        old = {_DEFAULT.sub("", shown) for _, shown in declarations_in(self.path, self.before)}
        found = declarations_in(self.path, self._after)
        return {shown: name for name, shown in found if name in used and _DEFAULT.sub("", shown) not in old}

    def exports(self, names: set[str]) -> set[str]:
        """Those of the names that the file newly takes from another, so that a test may get them from it."""
        words = {word for line in self._added if _IMPORT.match(line) for word in _WORD.findall(line)}
        return words & names - set(_WORD.findall(self.before)) - {
            "import",
            "from",
            "as",
            "export",
            "require",
            "use",
        }

    def words(self) -> set[str]:
        """Those of the added code. A text counts only if it is one word, as an option's name is."""
        found = {text for text in self.strings() if _WORD.fullmatch(text)}
        if self._module is None:
            return found | {word for line in self._added for word in _WORD.findall(_STRING.sub("", line))}
        named = (getattr(node, key, None) for node in self._new_nodes() for key in ("attr", "arg", "id"))
        return found | {name for name in named if isinstance(name, str)}

    def strings(self) -> list[str]:
        if self._module is None:
            return [found[2] for line in self._added for found in _STRING.finditer(line)]
        return [
            n.value for n in self._new_nodes() if isinstance(n, ast.Constant) and isinstance(n.value, str)
        ]

    def _new_nodes(self) -> Iterator[ast.AST]:
        """Less docstrings."""
        nodes, new = list(ast.walk(self._module or ast.Pass())), {line.rstrip("\r") for line in self._added}
        prose = {id(n.value) for n in nodes if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)}
        numbers = {number for number, line in enumerate(re.split(r"\r\n?|\n", self._after), 1) if line in new}
        return (node for node in nodes if getattr(node, "lineno", 0) in numbers and id(node) not in prose)


def _shared_texts(of_fix: list[str], tests: str) -> Iterator[str]:
    """The fixed parts of a message that a test expects, whether the test has all of it or a piece."""
    of_tests = [found[2] for found in _STRING.finditer(tests)]
    for piece in (piece.strip() for text in of_fix for piece in _PLACEHOLDER.split(text)):
        shared = (min(piece, text, key=len) for text in of_tests if piece in text or text in piece)
        yield from (text for text in shared if re.search(r"[A-Za-z]{3}", text) and 5 <= len(text) <= 200)
