"""Prepares the code of a `python` or `javascript` assert for the check's container. It is never run here."""

import ast
import re
import sys
import textwrap
import warnings

from sealrun.errors import InputError
from sealrun.importers.evals.promptfoo.files import FILE, Files
from sealrun.study.reading.problems import shown

_LACKING = re.compile(
    r"""\bcontext\b\s*(?:\??\.\s*(?:get\(\s*)?|\[\s*)["']?"""
    r"(provider\w*|trace|logProbs|metadata|test)\b"
)


def python_code(value: str, files: Files) -> dict[str, str]:
    """A module's text, and the name of the function in it that grades."""
    function = "get_assert"
    if value.startswith(FILE):
        path, _, named = value.removeprefix(FILE).partition(":")
        found = files.source.find(path, files.folder)
        files.source.answers.add(found)
        code, function = files.source.text(found), named or function
    else:
        body = (
            value.strip("\n") if "\n" in value.strip() else f"return {value.strip().removeprefix('return ')}"
        )
        code = f"def {function}(output, context):\n{textwrap.indent(body, '    ')}\n"
    _require_context(code)
    try:
        with warnings.catch_warnings(action="ignore"):
            parts = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"it is not valid Python: {getattr(error, 'msg', 'it nests too deep')}.") from None
    modules = [name.name for part in parts if isinstance(part, ast.Import) for name in part.names]
    modules += ["." * part.level + (part.module or "") for part in parts if isinstance(part, ast.ImportFrom)]
    if foreign := [name for name in modules if name.partition(".")[0] not in sys.stdlib_module_names]:
        raise InputError(f"it imports {shown(foreign[0])}, which the check's container lacks.")
    if not any(isinstance(part, ast.FunctionDef) and part.name == function for part in parts):
        raise InputError(f"it has no plain function {shown(function)}.")
    if re.search(r"\b(?:__file__|environ|getenv|urlopen)\b", code):
        raise InputError("it reads the host's files, variables or network, which a check cannot reach.")
    return {"code": code, "function": function}


def javascript_code(value: str) -> dict[str, str]:
    """The body of a function of `output` and `context`."""
    if value.startswith((FILE, "package:")):
        raise InputError("it is a module, and only code that stands in the assert is carried over.")
    if re.search(r"\b(?:require\(|import\(|fetch\(|process\.)", value):
        raise InputError("it uses modules, variables or the network, which a check cannot reach.")
    _require_context(value)
    if "\n" in (code := value.strip()):
        return {"code": code}
    if re.match(r"(?:const|let|var|return)\b", code):
        raise InputError("it is one line, and no expression. Write it on several lines, with `return`.")
    return {"code": f"return {code}"}


def _require_context(code: str) -> None:
    if found := _LACKING.search(code):
        raise InputError(
            f"it reads `{found[1]}` of the context, which has only `vars`, `prompt` and `config`."
        )
