"""Ways to change a module. Each gives a function from its source to the edits that it finds there."""

import ast
import re
from typing import NamedTuple


class Edit(NamedTuple):
    line: int
    old: str
    new: str
    # The whole module after the edit.
    source: str


def replace(pattern, replacement):
    """One edit for each match."""

    def edits(source):
        for match in re.finditer(pattern, source):
            new, line = match.expand(replacement), source.count("\n", 0, match.start()) + 1
            yield Edit(line, match[0], new, source[: match.start()] + new + source[match.end() :])

    return edits


def invert(function):
    """One edit for each True or False that a `return` of the function can give."""

    def edits(source):
        for node in _nodes(source, ast.FunctionDef):
            returns = [each for each in ast.walk(node) if isinstance(each, ast.Return)]
            for value in (each.value for each in returns if node.name == function):
                for branch in (value.body, value.orelse) if isinstance(value, ast.IfExp) else (value,):
                    if not _calls(branch, "because"):
                        yield _edit(source, branch, "not ({})", shown=value)

    return edits


def change_causes(source):
    """Each cause becomes another of the same status, which is the smaller change."""
    # Format 1 has its own version of this method, so the corpus never runs the current one.
    unused = [
        n for n in _nodes(source, ast.FunctionDef) if n.name == "_upstream" and "class CauseFinder:" in source
    ]
    others = {"provider": "interrupted", "interrupted": "engine", "engine": "check", "check": "provider"}
    for call in _nodes(source, ast.Call):
        if _calls(call, "because") and isinstance(cause := call.args[0], ast.Constant):
            if any(node.lineno <= call.lineno <= node.end_lineno for node in unused):
                continue
            other = others.get(cause.value, "timeout" if cause.value == "limit" else "limit")
            yield _edit(source, cause, repr(other), shown=call)


def add_field(record):
    """The field has a plain default, and so is written into old records too."""
    return replace(rf"(?m)^class {record}\(\w+\):\n", r"\g<0>    mutant: int = 0\n")


def _nodes(source, kind):
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, kind)]


def _calls(node, function):
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == function


def _edit(source, node, template, shown=None):
    lines = source.encode().splitlines(keepends=True)
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
    new = template.format(ast.get_source_segment(source, node))
    return Edit(node.lineno, ast.unparse(shown or node), new, before.decode() + new + after.decode())
