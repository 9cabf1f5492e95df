"""Answers questions about the annotations of pydantic models, so that no key is listed twice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, wraps
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue, TypeAdapter
from pydantic.fields import FieldInfo

Form = Literal["model", "mapping", "list", "any", "scalar"]
_T = TypeVar("_T")


def _cached(ask: Callable[[Any], _T]) -> Callable[[Any], _T]:
    """By identity, since an annotation need not be hashable. Keeping the annotation keeps its id taken."""
    answers: dict[int, tuple[Any, _T]] = {}

    @wraps(ask)
    def answer(annotation: Any) -> _T:
        if (known := answers.get(id(annotation))) is None:
            known = answers[id(annotation)] = annotation, ask(annotation)
        return known[1]

    return answer


@_cached
def bare(annotation: Any) -> Any:
    """An annotation without its constraints."""
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


@_cached
def choices(annotation: Any) -> Sequence[Any]:
    """The members of a union, or the annotation alone."""
    if get_origin(bare(annotation)) in (Union, UnionType):
        return [choice for member in get_args(bare(annotation)) for choice in choices(member)]
    return [annotation]


def allows_none(annotation: Any) -> bool:
    """Whether null is a valid value."""
    return NoneType in choices(annotation)


@_cached
def form(annotation: Any) -> Form:
    """How a value of this type is written in YAML."""
    kind = bare(annotation)
    if kind is JsonValue or kind is Any:
        return "any"
    if get_origin(kind) in (dict, Mapping):
        return "mapping"
    if get_origin(kind) in (tuple, list, Sequence):
        return "list"
    return "model" if isinstance(kind, type) and issubclass(kind, BaseModel) else "scalar"


@_cached
def adapter(annotation: Any) -> TypeAdapter[Any]:
    """The pydantic validator of an annotation."""
    return TypeAdapter(annotation)


def item_type(annotation: Any) -> Any:
    """What a list holds, or a mapping's values."""
    return get_args(bare(annotation))[1 if form(annotation) == "mapping" else 0]


@cache
def fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """A model's fields, by the key that a user writes."""
    # Records defer their build, and forward references are unresolved until it is done.
    model.model_rebuild()
    return {info.alias or name: info for name, info in model.model_fields.items()}


@cache
def field_type(model: type[BaseModel], key: str) -> Any:
    """A key's annotation, with its constraints."""
    info = fields(model)[key]
    return Annotated[(info.annotation, *info.metadata)] if info.metadata else info.annotation


@cache
def parents_by_key(model: type[BaseModel]) -> dict[str, list[str]]:
    """For each key at any depth, the parents that it may have, such as `tasks[].checks[]`."""
    found: dict[str, list[str]] = {}
    for key, parent in _keys(model, "", ()):
        found.setdefault(key, []).append(parent)
    return {key: sorted(dict.fromkeys(parents), key=len) for key, parents in found.items()}


def _keys(annotation: Any, path: str, above: tuple[Any, ...]) -> Iterator[tuple[str, str]]:
    for choice in choices(annotation):
        if form(choice) == "model" and bare(choice) not in above:
            for key, info in fields(bare(choice)).items():
                yield key, path
                yield from _keys(info.annotation, f"{path}.{key}".lstrip("."), (*above, bare(choice)))
        elif form(choice) in ("list", "mapping"):
            yield from _keys(item_type(choice), path + ("[]" if form(choice) == "list" else ".NAME"), above)
