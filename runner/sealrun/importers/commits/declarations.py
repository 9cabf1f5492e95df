"""Reads what a source file declares, without the bodies: Python by its syntax, and others line by line."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

_COMMENT = re.compile(r"\s*(?:#|//|/?\*|>>>|\.\.\. )")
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


def is_declaration(line: str) -> bool:
    """Whether a line only names something."""
    return _DECLARATION.match(line) is not None and line.rstrip().endswith((":", "{", "(", ","))


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def parsed(path: str, text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text) if path.endswith((".py", ".pyi")) else None
    except (SyntaxError, ValueError, RecursionError):
        return None


def declarations_in(path: str, text: str) -> Iterator[tuple[str, str]]:
    """The word by which a test would use each, and how it is shown."""
    if module := parsed(path, text):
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
