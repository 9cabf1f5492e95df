"""Makes the published copy of a check's JUnit XML report, which stays well-formed."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import escape

from sealrun.wire.redaction.text import TextRedactor, mark

_OUTCOMES = ("testsuites", "testsuite", "testcase", "failure", "error", "skipped")
_NAMING = ("name", "classname", "status", "result")
_ESCAPES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    children: list["_Element | str"]


def redacted_report(texts: TextRedactor, data: bytes) -> bytes:
    """The report with each of its texts searched. One that is no XML is searched as any file is."""
    if (root := _parsed(data)) is None:
        return texts.data(data)
    masked = _masked(texts, root)
    # A comment is in the bytes alone, and is not written again.
    return data if masked == root and texts.data(data) == data else "".join(_written(masked)).encode()


def outcomes_only(texts: TextRedactor, data: bytes) -> bytes:
    """The names and outcomes of a private check's tests. All else in its report may quote its files."""
    texts.kinds.add("private-input")
    if (root := _parsed(data)) is None:
        return mark("private-input").encode()
    return "".join(_written(_masked(texts, _bare(root)))).encode()


def _parsed(data: bytes) -> _Element | None:
    path = [_Element("", {}, [])]

    def start(tag: str, attributes: dict[str, str]) -> None:
        path[-1].children.append(element := _Element(tag, attributes, []))
        path.append(element)

    def refuse(*_: object) -> None:
        raise ValueError("Entities can make a small document huge.")

    parser = expat.ParserCreate()
    parser.buffer_text, parser.buffer_size = True, len(data) * 2 + 1
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: path.pop()
    parser.CharacterDataHandler, parser.EntityDeclHandler = (
        lambda text: path[-1].children.append(text),
        refuse,
    )
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, ValueError, LookupError):
        return None
    return next(child for child in path[0].children if isinstance(child, _Element))


def _masked(texts: TextRedactor, element: _Element) -> _Element:
    tag, attributes, children = element
    # A property's value has its label in another attribute.
    labels = {"value": attributes.get("name", "")}
    return _Element(
        tag,
        {key: texts.text(value, labels.get(key, key)) for key, value in attributes.items()},
        [texts.text(each, tag) if isinstance(each, str) else _masked(texts, each) for each in children],
    )


def _bare(element: _Element) -> _Element:
    inner = [_bare(each) for each in element.children if isinstance(each, _Element)]
    is_outcome = element.tag.rpartition(":")[2] in _OUTCOMES
    names = {
        k: v for k, v in element.attributes.items() if k.startswith("xmlns") or (is_outcome and k in _NAMING)
    }
    return _Element(
        element.tag,
        names,
        [each for each in inner if each.children or each.tag.rpartition(":")[2] in _OUTCOMES],
    )


def _written(element: _Element) -> Iterator[str]:
    attributes = (f' {key}="{escape(_legal(value), _ESCAPES)}"' for key, value in element.attributes.items())
    yield f"<{element.tag}{''.join(attributes)}>"
    for child in element.children:
        yield from [escape(_legal(child), {"\r": "&#13;"})] if isinstance(child, str) else _written(child)
    yield f"</{element.tag}>"


def _legal(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
