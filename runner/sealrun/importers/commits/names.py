"""Finds what a commit's tests need of its fix by name: signatures, fields and exact texts, but no logic."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sealrun.importers.commits.changes import Change
from sealrun.importers.commits.repository import Repository

_MOST_TEXTS = 10
_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_COMMENT = re.compile(r"\s*(?:#|//|/?\*|>>>|\.\.\. )")
_STRING = re.compile(r"""(["'`])((?:(?!\1)[^\\\n]|\\.)*)\1""")
_PLACEHOLDER = re.compile(r"\$?\{[^}]*\}|%[-#+\d.]*[a-z]")
_DECLARATION = re.compile(
    r"\s*(?:(?:export|default|async|static|public|abstract|unsafe|pub(?:\(\w+\))?)\s+)*"
    r"(?:(?:const\s+)?(?:func|fn|function\*?|def)\s+(?P<owner>\([^)]*\)\s*)?(?P<function>[\w$]+)"
    r"|(?:class|struct|enum|trait|interface|type)\s+(?P<type>[\w$]+))"
)
_VALUE = re.compile(r"(?:(?:export|pub)\s+)?(?:const|let|var|static)\s+(?P<value>[\w$]+)[^=]*")
_ARROW = re.compile(r"=\s*(?:async\s*)?(?:function\s*)?\([^)]*\)(?=\s*(?::[^=]*)?(?:=>|\{))")
_METHOD = re.compile(
    r"\s+(?:(?:async|static|get|set|public)\s+)*(?P<function>[\w$]+)\([^;]*\)(?::[^{]*)?\s*\{"
)
_FIELD = re.compile(r"\s*(?:pub\s+|self\.|this\.|exports\.)?([A-Za-z_]\w{2,})(?:\s*[:=,]|\s+[\w*\[]|\s*\Z)")


@dataclass(frozen=True)
class Needs:
    """What a prompt must say for the tests to be fair."""

    # By file, the signatures and names that the fix adds or changes, and that the new tests use.
    names: dict[str, list[str]]
    texts: list[str]


def needs_of(repository: Repository, change: Change) -> Needs:
    tests = "\n".join(change.added_tests)
    used, names, texts = set(_WORD.findall(tests)), dict[str, list[str]](), list[str]()
    for path in change.code:
        before, after = (repository.text(ref, path) for ref in (change.parent, change.commit.id))
        old = set(_declarations(path, before))
        found = [
            shown for name, shown in _declarations(path, after) if name in used and (name, shown) not in old
        ]
        added = repository.changed_lines(change.commit, [path])[1]
        found += _new_fields(repository, change, added, tests, " ".join(found))
        if found:
            names[path] = list(dict.fromkeys(found))
        texts += (text for text in _shared_texts(_strings(path, after, added), tests) if text not in before)
    listed = {word for found in names.values() for word in _WORD.findall(" ".join(found))}
    return Needs(names, [text for text in dict.fromkeys(texts) if text not in listed][:_MOST_TEXTS])


def is_declaration(line: str) -> bool:
    """Whether a line only names something."""
    return _DECLARATION.match(line) is not None and line.rstrip().endswith((":", "{", "(", ","))


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def _parsed(path: str, text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text) if path.endswith((".py", ".pyi")) else None
    except (SyntaxError, ValueError, RecursionError):
        return None


def _declarations(path: str, text: str) -> Iterator[tuple[str, str]]:
    """The word by which a test would use each, and how it is shown."""
    if module := _parsed(path, text):
        yield from _of_python(module.body, None)
        return
    lines = text.splitlines()
    for number, line in enumerate(lines):
        is_script = re.search(r"\.[cm]?[jt]sx?\Z", path)
        if found := _DECLARATION.match(line) or (is_script and _METHOD.match(line)):
            name = found["function"] or found["type"]
            if name not in ("if", "for", "while", "switch", "catch", "function"):
                yield name, _up_to_body(" ".join(each.strip() for each in lines[number : number + 12]), line)
        elif found := _VALUE.match(line):
            arrow = _ARROW.match(line, found.end())
            yield found["value"], (found[0] + (f"{arrow[0]} => ..." if arrow else "")).strip()


def _up_to_body(joined: str, first_line: str) -> str:
    depth = 0
    for index, sign in enumerate(joined):
        depth += (sign in "([") - (sign in ")]")
        is_past = index >= len(first_line.strip()) and joined[index - 1] in " )" and "(" not in first_line
        if depth == 0 and (is_past or (sign in "{;=" and not joined.startswith("{}", index))):
            return joined[:index].strip()
    return first_line.partition("{")[0].strip()


def _of_python(body: Iterable[ast.stmt], owner: str | None) -> Iterator[tuple[str, str]]:
    prefix = f"{owner}." if owner else ""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            kind = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
            marks = [
                name
                for name in map(ast.unparse, node.decorator_list)
                if name.endswith(("property", "method"))
            ]
            shown = (
                "".join(f"@{mark} " for mark in marks)
                + f"{kind} {prefix}{node.name}({ast.unparse(node.args)})"
            )
            yield (owner if owner and node.name in ("__init__", "__new__") else node.name), shown
        elif isinstance(node, ast.ClassDef):
            yield (
                node.name,
                f"class {prefix}{node.name}({', '.join(map(ast.unparse, node.bases))})".removesuffix("()"),
            )
            yield from _of_python(node.body, node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((each.id, prefix + each.id) for each in targets if isinstance(each, ast.Name))
        elif isinstance(node, ast.If | ast.Try):
            yield from _of_python([*node.body, *node.orelse], owner)


def _new_fields(
    repository: Repository, change: Change, added: list[str], tests: str, known: str
) -> list[str]:
    """Attributes, options and constants, by the lines that begin with them."""
    declared = {found[1] for line in added if not is_comment(line) and (found := _FIELD.match(line))}
    reached = {
        word for word in declared if re.search(rf"\.{word}\b|[(,{{]\s*{word}\s*[=:]|^\s*{word}:", tests, re.M)
    }
    unsaid = reached - set(_WORD.findall(known))
    return sorted(unsaid - repository.words_in(change.parent, sorted(unsaid)))


def _strings(path: str, after: str, added: list[str]) -> list[str]:
    if module := _parsed(path, after):
        prose = {id(node.value) for node in ast.walk(module) if isinstance(node, ast.Expr)}
        constants = (
            node for node in ast.walk(module) if isinstance(node, ast.Constant) and id(node) not in prose
        )
        lines, new = after.split("\n"), set(added)
        return [c.value for c in constants if isinstance(c.value, str) and lines[c.lineno - 1] in new]
    return [found[2] for line in added if not is_comment(line) for found in _STRING.finditer(line)]


def _shared_texts(of_fix: list[str], tests: str) -> Iterator[str]:
    """The fixed parts of a message that a test expects, whether the test has all of it or a piece."""
    of_tests = [found[2] for found in _STRING.finditer(tests)]
    for piece in (piece.strip() for text in of_fix for piece in _PLACEHOLDER.split(text)):
        shared = (min(piece, text, key=len) for text in of_tests if piece in text or text in piece)
        yield from (text for text in shared if re.search(r"[A-Za-z]{3}", text) and 5 <= len(text) <= 200)
