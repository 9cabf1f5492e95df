"""Reads a YAML file as a model, guided by the model's types, and finds every fault in one pass."""

import re
from collections.abc import Callable
from types import NoneType
from typing import Any, cast, get_args

from pydantic import BaseModel, BeforeValidator, ValidationError

from sealrun.base.records import R
from sealrun.study.reading.document import Document, Place
from sealrun.study.reading.field_types import (
    adapter,
    allows_none,
    bare,
    choices,
    field_type,
    fields,
    form,
    item_type,
    parents_by_key,
)
from sealrun.study.reading.problems import ProblemsError, nearest, shown, suggest
from sealrun.study.reading.scalars import MismatchError, explain, read_free, read_scalar
from sealrun.study.reading.yaml_tree import Node, read_tree

# Starts a top-level key that only holds anchors, as in Compose files, or a row's own note.
IGNORED_PREFIX = "x-"
# What an editor with smart quotes makes of a quoted value.
_CURLED = re.compile(r"[\u2018\u201c\u201e][^\u201c\u201d]*[\u2019\u201c\u201d]")


def parse_model(data: bytes, filename: str, model: type[R]) -> R:
    """Read a YAML file as a model. Raises ProblemsError with every fault."""
    value, document = parse_draft(data, filename, model)
    if document.problems:
        raise ProblemsError(document.problems)
    return value


def parse_draft(data: bytes, filename: str, model: type[R]) -> tuple[R, Document]:
    """The model as far as it can be read, for further checks. A rejected value is left empty."""
    root, problems = read_tree(data, filename)
    document = Document(filename, problems, lines={(): root.line})
    return read_draft(root, document, model), document


def read_draft(root: Node, document: Document, model: type[R]) -> R:
    """As `parse_draft`, from a tree. Faults are added to `document`."""
    return cast("R", _Reader(document, model).read(root, model, ()))


class _Reader:
    def __init__(self, document: Document, root: type[BaseModel]) -> None:
        self.document, self.root = document, root

    def read(self, node: Node, annotation: Any, place: Place) -> Any:
        try:
            return self._read(node, annotation, place)
        except MismatchError as error:
            self._reject(place, f"{_name(place)} {error}")
            return _empty(annotation)

    def _read(self, node: Node, annotation: Any, place: Place) -> Any:
        if node.is_null and node.text and allows_none(annotation):
            return None
        node = _spelt_out(node, annotation)
        kind = _choose(node, annotation, place)
        if form(kind) == "model":
            return self._model(node, bare(kind), place)
        if form(kind) == "mapping":
            return self._mapping(node, kind, place)
        if form(kind) == "list":
            return self._list(node, kind, place)
        if node.style == "plain" and _CURLED.fullmatch(node.text):
            fix = 'Type straight quotes (") in their place, or around them if they are meant.'
            self.document.warn(place, f"the curly quotes of {shown(node.text)} are part of the text. {fix}")
        if node.style == "plain" and node.lost and (bare(kind) is str or form(kind) == "any"):
            fix = "Put quotes around the whole text, or a space after the # if a comment is meant."
            self.document.warn(place, f"{_name(place)} ends before {shown(node.lost)}, a comment. {fix}")
        return read_free(node) if form(kind) == "any" else _checked(read_scalar(node, bare(kind)), kind)

    def _list(self, node: Node, kind: Any, place: Place) -> Any:
        items = []
        for index, item in enumerate(node.items or []):
            self.document.lines[(*place, index)] = item.line
            items.append(self.read(item, item_type(kind), (*place, index)))
        return _checked(items, kind) if self.document.sound(place) else tuple(items)

    def _mapping(self, node: Node, kind: Any, place: Place) -> Any:
        values = {}
        for key, (line, value) in (node.entries or {}).items():
            self.document.lines[(*place, key)] = line
            values[key] = self.read(value, item_type(kind), (*place, key))
            try:
                _checked(key, get_args(bare(kind))[0])
            except MismatchError as error:
                self._reject((*place, key), f"a name under {_name(place)} {error}")
        return _checked(values, kind) if self.document.sound(place) else values

    def _model(self, node: Node, model: type[BaseModel], place: Place) -> Any:
        values = {}
        for written, (line, value) in (node.entries or {}).items():
            self.document.lines[(*place, written)] = line
            key = written if written in fields(model) else self._unknown(node, model, place, written)
            if key is not None:
                self.document.lines[(*place, key)] = line
                values[key] = self.read(value, field_type(model, key), (*place, key))
        for key, info in fields(model).items():
            if key not in values and info.is_required():
                if self.document.sound((*place, key)):
                    self._reject((*place, key), f"{_name(place)} has no `{key}`. Add it.")
                values[key] = _empty(info.annotation)
        if self.document.sound(place):
            try:
                return model.model_validate(values)
            except ValidationError as error:
                for detail in error.errors():
                    at = (*place, *detail["loc"])
                    self._reject(at, f"{_name(at)} {explain(detail)}")
        return model.model_construct(**values)

    def _unknown(self, node: Node, model: type[BaseModel], place: Place, key: str) -> str | None:
        """Returns the key that was surely meant, if there is one, so that its value is checked too."""
        if not place and key.startswith(IGNORED_PREFIX):
            return None
        entries = node.entries or {}
        line, value = entries[key]
        unused = [name for name in fields(model) if name not in entries]
        meant = nearest(key, unused, cutoff=0.8)
        elsewhere = parents_by_key(self.root)
        if key in elsewhere:
            fix = f"Move it {_parents(elsewhere[key])}" + (f", or write `{meant}`." if meant else ".")
            meant = None
        elif meant:
            fix = f"Did you mean `{meant}`?"
        elif value.is_blank and line == node.line and (":" in key or key != next(iter(entries))):
            fix = "Inside { }, put quotes around text that holds a comma, and a space after each colon."
        elif far := nearest(key, elsewhere.keys() - fields(model).keys(), cutoff=0.8):
            fix = f"Did you mean `{far}`, {_parents(elsewhere[far])}?"
        else:
            fix = suggest(key, unused, f"The keys here are: {', '.join(fields(model))}.")
        where = f" in {_name(place)}" if place else ""
        self.document.report((*place, key), f"unknown key {shown(key)}{where}. {fix}")
        return meant

    def _reject(self, place: Place, message: str) -> None:
        self.document.report(place, message)
        self.document.reject(place)


def _spelt_out(node: Node, annotation: Any) -> Node:
    """Expands a short form, such as one value for a list of one, as the type's own validator would."""
    if any(_fits(node, choice) for choice in choices(annotation) if choice is not NoneType):
        return node
    short = value = read_free(node)
    for extra in reversed(getattr(annotation, "__metadata__", ())):
        if isinstance(extra, BeforeValidator):
            value = cast("Callable[[Any], Any]", extra.func)(value)

    def rebuilt(part: Any) -> Node:
        if part is short:
            return node
        if isinstance(part, dict):
            return Node(node.line, entries={key: (node.line, rebuilt(inner)) for key, inner in part.items()})
        if isinstance(part, list | tuple):
            return Node(node.line, items=[rebuilt(inner) for inner in part])
        return Node(node.line, str(part))

    return rebuilt(value)


def _choose(node: Node, annotation: Any, place: Place) -> Any:
    """The member of a union that the node's form selects."""
    members = [choice for choice in choices(annotation) if choice is not NoneType]
    fitting = [member for member in members if _fits(node, member)]
    if not fitting:
        raise MismatchError(_wrong_form(node, members[0], place))
    return max(fitting, key=lambda member: _score(node, member)) if len(fitting) > 1 else fitting[0]


def _fits(node: Node, kind: Any) -> bool:
    if form(kind) == "scalar":
        return node.is_scalar and not node.is_blank and not (node.is_null and node.style == "json")
    children = node.items if form(kind) == "list" else node.entries
    return form(kind) == "any" or children is not None or node.is_null


def _score(node: Node, kind: Any) -> float:
    if form(kind) == "model":
        return len(fields(bare(kind)).keys() & (node.entries or {}).keys())
    if form(kind) != "scalar":
        return 0
    try:
        read_scalar(node, bare(kind))
    except MismatchError:
        return -1
    return 1 if (bare(kind) is str) == (node.style == "quoted") else 0.5


def _wrong_form(node: Node, kind: Any, place: Place) -> str:
    if node.is_null:
        return "has no value. Give it one, in quotes if it starts with #, or remove it."
    if form(kind) == "scalar":
        fix = "Put quotes around text that starts with { or [, or holds `: `."
        return f"must be one value, not a {'list' if node.entries is None else 'mapping'}. {fix}"
    if form(kind) == "list":
        if form(item_type(kind)) == "scalar":
            return "must be a list. Write it as [first, second], with one item for each word or value."
        return "must be a list. Start each item with `- `."
    if form(kind) == "mapping":
        return "must be a mapping. Write each entry as `name:` on its own line, with no `- `."
    keys = fields(bare(kind))
    if place and place[-1] in keys:
        return "must be a mapping. If it is a key of the entry above it, indent it further."
    return f"must be a mapping. Write `key: value` lines, with keys from: {', '.join(keys)}."


def _checked(value: Any, kind: Any) -> Any:
    try:
        return adapter(kind).validate_python(value)
    except ValidationError as error:
        raise MismatchError(explain(error.errors()[0])) from None


def _empty(annotation: Any) -> Any:
    """What stands in a draft for a rejected value."""
    if allows_none(annotation):
        return None
    kind = choices(annotation)[0]
    if form(kind) == "model":
        required = {key: info for key, info in fields(bare(kind)).items() if info.is_required()}
        return bare(kind).model_construct(**{key: _empty(info.annotation) for key, info in required.items()})
    if form(kind) == "scalar":
        return bare(kind)() if bare(kind) in (str, int, float, bool) else None
    return {"mapping": {}, "list": ()}.get(form(kind))


def _name(place: Place) -> str:
    if not place:
        return "the file"
    if isinstance(place[-1], int):
        return f"item {place[-1] + 1} of {_name(place[:-1])}"
    return shown(place[-1])


def _parents(paths: list[str]) -> str:
    return " or ".join(f"under `{path}`" if path else "at the top level" for path in paths[:4])
