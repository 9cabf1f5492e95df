"""Renders one Jinja template in a sandbox, so that the same inputs always give the same bytes."""

import re
import traceback
from collections.abc import Mapping, Sized
from typing import Any

from jinja2 import DictLoader, StrictUndefined, TemplateError, TemplateNotFound, TemplateSyntaxError
from jinja2.exceptions import SecurityError, UndefinedError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from sealrun.study.manifest.arms import Profile
from sealrun.study.manifest.root import Manifest
from sealrun.study.manifest.user import criteria_by_task
from sealrun.study.reading.problems import Problem, ProblemsError, suggest
from sealrun.study.reading.text import decode_text

MAX_RENDERED_BYTES = 16 << 20
_TOO_LARGE = f"the result passes the limit of {MAX_RENDERED_BYTES >> 20} MiB"
# What an expression in a template can raise.
_FAILURES = (
    TemplateError,
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    MemoryError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        # Jinja would take `vars.items` for the method, even with a variable of that name.
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" and isinstance(left, int) and left.bit_length() * right > 10_000:
            raise OverflowError("the power is too large")
        for sequence, count in ((left, right), (right, left)):
            if isinstance(sequence, Sized) and len(sequence) * count > MAX_RENDERED_BYTES:
                raise OverflowError(_TOO_LARGE)
        return super().call_binop(context, operator, left, right)


def render_template(source: bytes, filename: str, manifest: Manifest, profile_name: str, task: str) -> bytes:
    """Render a template for one profile and task. Raises ProblemsError with the line at fault."""
    text, profile = decode_text(source, filename), manifest.profiles[profile_name]
    criteria = criteria_by_task(manifest, profile_name)[task]
    topics = manifest.user.criteria if manifest.user else {}
    words = {topic: topics.get(topic, {}).get(value, "") for topic, value in criteria.items()}
    variables = {**profile.vars, "vars": profile.vars, "criteria": criteria, "words": words}
    rendered = bytearray()
    try:
        for piece in _sandbox(text).from_string(text).generate(variables):
            rendered += piece.encode()
            if len(rendered) > MAX_RENDERED_BYTES:
                raise OverflowError(_TOO_LARGE)
    except _FAILURES as error:
        message = _explain(error, profile_name, profile)
        raise ProblemsError([Problem(filename, _line(error), message)]) from None
    return bytes(rendered)


def _sandbox(text: str) -> _Sandbox:
    sandbox = _Sandbox(
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        autoescape=False,
        newline_sequence="\r\n" if "\r\n" in text else "\n",
        loader=DictLoader({}),
        finalize=_printable,
    )
    del sandbox.filters["random"], sandbox.globals["lipsum"]
    return sandbox


def _printable(value: Any) -> Any:
    """A method or a generator would print its address in memory, which differs from run to run."""
    if isinstance(value, StrictUndefined):
        return value
    if callable(value) or hasattr(value, "__next__"):
        raise TypeError("this prints a method or a generator, which needs () or `| list`")
    return value


def _line(error: Exception) -> int:
    if isinstance(error, TemplateSyntaxError):
        return error.lineno
    frames = traceback.extract_tb(error.__traceback__)
    return next((frame.lineno or 1 for frame in reversed(frames) if frame.filename == "<template>"), 1)


def _explain(error: Exception, profile_name: str, profile: Profile) -> str:
    reason = str(error.message if isinstance(error, TemplateError) else error).rstrip(".")[:300]
    if isinstance(error, TemplateSyntaxError):
        return f"the template is not valid ({reason}). Put literal braces in {{% raw %}}...{{% endraw %}}."
    if isinstance(error, TemplateNotFound):
        return "a template cannot include or extend another file. Paste that text in."
    if isinstance(error, UndefinedError) and (names := re.findall(r"'([^']*)'", reason)):
        fix = suggest(names[-1], profile.vars.keys() - {names[-1]}, "Add it to that profile's `vars`.")
        return f"`{names[-1]}` is not defined for profile `{profile_name}`. {fix}"
    if isinstance(error, SecurityError):
        return (
            f"a template may not do this ({reason}). Use only `vars` and `criteria`, and do not change them."
        )
    return f"the template fails for profile `{profile_name}` ({reason}). Correct the expression."
