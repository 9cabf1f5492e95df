"""Fills in a Nunjucks template. Jinja only parses it, so nothing in it is ever compiled or called."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache

from jinja2 import Environment, TemplateSyntaxError, nodes
from pydantic import JsonValue

from sealrun.errors import InputError
from sealrun.importers.evals.fields import as_text
from sealrun.study.reading.problems import shown

MAX_CHARACTERS = 1 << 20
_MAX_STEPS = 100_000
_UNSUPPORTED = "a template has more than variables, `if`, `for` and simple filters. Write its text out."

Values = Mapping[str, JsonValue]


class _UndefinedError(InputError):
    """A template reads a variable that the test does not give."""


def render(template: str, values: Values) -> str:
    """Raises InputError for what Nunjucks might fill in otherwise, and for a variable with no value."""
    if not any(mark in template for mark in ("{{", "{%", "{#")):
        return template
    parts, size = [], 0
    for part in _Renderer().body(_parsed(template).body, values):
        parts.append(part)
        if (size := size + len(part)) > MAX_CHARACTERS:
            raise InputError(f"a template gives over {MAX_CHARACTERS:,} characters. Make it smaller.")
    return "".join(parts)


def variables_of(template: str) -> set[str]:
    """Those that it reads and does not set itself."""
    names = list(_parsed(template).find_all(nodes.Name))
    return (
        {each.name for each in names} - {each.name for each in names if each.ctx != "load"} - {"env", "loop"}
    )


@lru_cache(maxsize=64)
def _parsed(template: str) -> nodes.Template:
    try:
        return Environment(keep_trailing_newline=True).parse(template)
    except (TemplateSyntaxError, RecursionError, ValueError) as error:
        fix = "Correct it, or put {% raw %} and {% endraw %} around plain text."
        raise InputError(f"the template {shown(template)} cannot be read: {error}. {fix}") from None


class _Renderer:
    def __init__(self) -> None:
        self.steps = 0

    def body(self, body: list[nodes.Node], values: Values) -> Iterator[str]:
        self._step()
        for node in body:
            if isinstance(node, nodes.Output):
                yield from (_printed(self._value(each, values)) for each in node.nodes)
            elif isinstance(node, nodes.If):
                taken = (each.body for each in (node, *node.elif_) if self._holds(each.test, values))
                yield from self.body(next(taken, node.else_), values)
            elif isinstance(node, nodes.For) and isinstance(node.target, nodes.Name) and not node.test:
                yield from self._loop(node, node.target.name, values)
            else:
                raise InputError(_UNSUPPORTED)

    def _step(self) -> None:
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise InputError(f"a template takes over {_MAX_STEPS:,} steps. Make its loops smaller.")

    def _loop(self, node: nodes.For, name: str, values: Values) -> Iterator[str]:
        if not isinstance(items := self._value(node.iter, values), list):
            raise InputError("a template loops over what is not a list. Set `options.disableVarExpansion`.")
        for n, item in enumerate(items):
            loop: JsonValue = {"index": n + 1, "index0": n, "first": n == 0, "last": n == len(items) - 1}
            yield from self.body(node.body, {**values, name: item, "loop": loop})
        if not items:
            yield from self.body(node.else_, values)

    def _holds(self, node: nodes.Node, values: Values) -> bool:
        if isinstance(node, nodes.Not):
            return not self._holds(node.node, values)
        try:
            # To JavaScript, an empty list is true.
            return self._value(node, values) not in (None, "", 0)
        except _UndefinedError:
            return False

    def _value(self, node: nodes.Node, values: Values) -> JsonValue:
        self._step()
        if isinstance(node, nodes.TemplateData):
            return node.data
        if isinstance(node, nodes.Const) and isinstance(node.value, str | int | float):
            return node.value
        if isinstance(node, nodes.Name):
            if node.name == "env" and "env" not in values:
                raise _UndefinedError(
                    "a template reads `env`, and no variable of the host is read. Write it in."
                )
            return _member(dict(values), node.name)
        if isinstance(node, nodes.Getattr):
            return _member(self._value(node.node, values), node.attr)
        if isinstance(node, nodes.Getitem):
            return _member(self._value(node.node, values), self._value(node.arg, values))
        if isinstance(node, nodes.Filter) and node.node and not node.kwargs:
            return self._filter(node.name, node.node, [self._value(a, values) for a in node.args], values)
        raise InputError(_UNSUPPORTED)

    def _filter(self, name: str, inner: nodes.Node, given: list[JsonValue], values: Values) -> JsonValue:
        if name in ("default", "d") and len(given) == 1:
            try:
                return self._value(inner, values)
            except _UndefinedError:
                return given[0]
        value = self._value(inner, values)
        if name == "safe":
            return value
        if name == "dump" and not given and not isinstance(value, str):
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        if name == "join" and isinstance(value, list) and len(given) < 2:
            between = "".join(map(_printed, given))
            if len(between) * len(value) <= MAX_CHARACTERS:
                return between.join(map(_printed, value))
        if isinstance(value, str) and not given and len(value) <= MAX_CHARACTERS:
            changes = {"trim": value.strip(), "lower": value.lower(), "upper": value.upper()}
            if name == "dump":
                return json.dumps(value, ensure_ascii=False)
            if name in changes:
                return changes[name]
        raise InputError(f"this use of the filter {shown(name)} has no counterpart. Write its text out.")


def _member(holder: JsonValue, key: JsonValue) -> JsonValue:
    if isinstance(holder, dict) and isinstance(key, str) and key in holder:
        return holder[key]
    if isinstance(holder, list) and key == "length":
        return len(holder)
    if isinstance(holder, list) and isinstance(key, int) and 0 <= key < len(holder):
        return holder[key]
    if isinstance(holder, str):
        raise InputError(_UNSUPPORTED)
    raise _UndefinedError(f"a template reads {shown(str(key))}, which has no value. Add it to `vars`.")


def _printed(value: JsonValue) -> str:
    if isinstance(value, list):
        return ",".join(map(_printed, value))
    if isinstance(value, dict):
        raise InputError("a template prints a mapping. Add `| dump`, or name one of its keys.")
    return "" if value is None else as_text(value, "a value")
