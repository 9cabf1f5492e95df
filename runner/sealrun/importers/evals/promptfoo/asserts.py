"""Turns the asserts of one promptfoo test into checks, and statements for the reviewer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from sealrun.errors import InputError
from sealrun.importers.evals.cases import Case
from sealrun.importers.evals.checks.writing import Test, add_test, contains, matches, measure_skill
from sealrun.importers.evals.fields import Fields, as_text
from sealrun.importers.evals.promptfoo.code import javascript_code, python_code
from sealrun.importers.evals.promptfoo.files import FILE, Files
from sealrun.importers.evals.promptfoo.templates import Values, render
from sealrun.importers.evals.skills import Skill, named, needs_the_skill
from sealrun.study.reading.problems import shown

_REVIEWED = {
    "llm-rubric": "The agent's answer meets this: {}",
    "model-graded-closedqa": "The agent's answer meets this: {}",
    "factuality": "The agent's answer does not disagree with this: {}",
    "model-graded-factuality": "The agent's answer does not disagree with this: {}",
}
_RESOURCES = {"cost": "Add `prices` to compare costs.", "latency": "The report compares the arms' seconds."}
# An image in which the grader cannot start stops the freeze. Otherwise every episode would just fail.
_TRY_IMAGE = ["sh", "-c", "node --version && python3 --version"]
_LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")


@dataclass(frozen=True)
class Asserts:
    """Adds asserts to one case. With no `node_image`, JavaScript has nowhere to run."""

    case: Case
    values: Values
    files: Files
    skills: Sequence[Skill]
    node_image: str | None

    def add(self, asserts: Sequence[JsonValue], threshold: float | None) -> None:
        """Each that cannot keep its meaning is named among the case's losses."""
        weighted = self._weighted(asserts, threshold)
        if threshold and self.case.statements:
            self.case.losses.append(
                "`threshold` is left out, since a reviewer's verdict cannot be weighed with checks. "
                "Every assert must pass."
            )
        elif threshold and weighted:
            weighted = [("threshold", _set(weighted, threshold), 1)]
        for name, test, _ in weighted:
            add_test(self.case, name, test)

    def _weighted(
        self, asserts: Sequence[JsonValue], threshold: float | None
    ) -> list[tuple[str, Test, float]]:
        """The tests that count, each with its name and weight."""
        weighted, idle = [], 0
        for each in asserts:
            kind = str(each.get("type")) if isinstance(each, dict) else str(each)
            with self.case.carrying(f"The assert {shown(kind)}"):
                fields = Fields(each, "it")
                weight, name = fields.number("weight"), fields.text("metric") or kind
                idle += weight == 0
                if (test := self._test(fields, weight != 0)) and weight == 0:
                    add_test(self.case, name, test, counts=False)
                elif test:
                    weighted.append((name, test, weight or 1))
                self.case.losses += fields.left_over("assert.")
        if threshold and weighted and len(weighted) + idle < len(asserts) and not self.case.statements:
            self.case.losses.append("`threshold` is held against the mean of the asserts that are left.")
        return weighted

    def _test(self, fields: Fields, counts: bool) -> Test | None:
        """None if the assert became a statement or a measure."""
        written = fields.text("type")
        kind, negate = written.removeprefix("not-"), written.startswith("not-")
        if fields.take("transform"):
            raise InputError("its `transform` is code that changes the answer first.")
        if kind in _RESOURCES:
            raise InputError(f"it is a limit, and no test of the answer. {_RESOURCES[kind]}")
        if kind == "skill-used":
            self._skill(fields.take("value"), negate)
            return None
        if kind in _REVIEWED:
            self._statement(_REVIEWED[kind], fields, negate, counts)
            return None
        if kind == "assert-set":
            return self._set(fields, counts)
        test = (
            self._code(kind, fields) if kind in ("python", "javascript") else self._text(kind, fields, negate)
        )
        return test | {"negate": negate}

    def _value(self, fields: Fields) -> JsonValue:
        value = fields.take("value")
        if isinstance(value, str) and value.startswith(FILE):
            self.files.source.answers.update(self.files.paths(value))
            return self.files.content(value)
        if isinstance(value, list):
            if any(str(each).startswith(FILE) for each in value):
                raise InputError("its list names a file. Write the text in.")
            return [render(each, self.values) if isinstance(each, str) else each for each in value]
        return render(value, self.values) if isinstance(value, str) else value

    def _text(self, kind: str, fields: Fields, negate: bool) -> Test:
        if kind in ("is-json", "contains-json"):
            if fields.take("value"):
                if negate:
                    raise InputError("no JSON Schema can be checked in the container.")
                self.case.losses.append(f"The schema of `{kind}` is left out: any JSON passes.")
            return {"kind": "json" if kind == "is-json" else "contains_json"}
        if kind not in ("equals", "contains", "icontains", "starts-with", "regex", *_LISTS):
            raise InputError("it has no counterpart.")
        value = self._value(fields)
        if kind == "equals":
            is_data = isinstance(value, list | dict)
            return (
                {"kind": "json", "equals": value} if is_data else {"kind": kind, "text": _words(value, True)}
            )
        if kind in _LISTS:
            items = value if isinstance(value, list) else _split(_words(value))
            if not items:
                raise InputError("its `value` is empty.")
            return contains([_words(each) for each in items], kind.endswith("all"), kind.startswith("i"))
        if kind == "starts-with":
            return {"kind": "starts_with", "text": _words(value)}
        return matches(_words(value)) if kind == "regex" else contains([_words(value)], True, kind[0] == "i")

    def _code(self, kind: str, fields: Fields) -> Test:
        value = render(_words(fields.take("value")), self.values)
        code = python_code(value, self.files) if kind == "python" else javascript_code(value)
        if kind == "javascript":
            if not self.node_image:
                raise InputError("the base image has no Node.js. Import again with --node-image IMAGE.")
            self.case.environment |= {"image": self.node_image, "prepare": _TRY_IMAGE}
        context = {"vars": dict(self.values), "prompt": self.case.prompt, "config": fields.mapping("config")}
        return {"kind": kind, **code, "context": context, "threshold": fields.number("threshold")}

    def _set(self, fields: Fields, counts: bool) -> Test | None:
        threshold, statements = fields.number("threshold") or None, len(self.case.statements)
        weighted = self._weighted(fields.items("assert"), threshold)
        if len(self.case.statements) > statements and (threshold or not counts):
            del self.case.statements[statements:]
            raise InputError("it weighs a reviewer's verdict, which comes only after the run.")
        return _set(weighted, threshold) if weighted else None

    def _statement(self, wording: str, fields: Fields, negate: bool, counts: bool) -> None:
        text = _words(self._value(fields)).strip()
        if not counts or (self.skills and needs_the_skill(text, self.skills, self.case.prompt)):
            self.case.set_aside.append(text)
            raise InputError("only one arm could meet it." if counts else "its weight is 0.")
        self.case.statements.append("The following is false. " * negate + wording.format(text))

    def _skill(self, value: JsonValue, negate: bool) -> None:
        if isinstance(value, dict):
            if value.keys() - {"name", "min"} or value.get("min", 1) != 1:
                raise InputError("a check names one skill, and tells only whether it was used.")
            value = value.get("name")
        for each in value if isinstance(value, list) else [value]:
            if not (skill := named(name := render(_words(each), self.values), self.skills)):
                raise InputError(f"no arm has the skill {shown(name)} where the agent CLI looks for one.")
            measure_skill(self.case, skill.name, not negate)


def _set(weighted: Sequence[tuple[str, Test, float]], threshold: float | None) -> Test:
    _, tests, weights = zip(*weighted, strict=True)
    return {"kind": "set", "tests": tests, "weights": weights, "threshold": threshold}


def _words(value: JsonValue, may_be_empty: bool = False) -> str:
    if value is None or (value == "" and not may_be_empty):
        raise InputError("its `value` is empty.")
    return as_text(value, "its `value`")


def _split(text: str) -> list[JsonValue]:
    """At commas, except those in double quotes."""
    found = re.findall(r'\s*(?:"((?:[^"\\]|\\.|"")*)"\s*(?=,|$)|([^,]+))', text)
    words = (plain.strip() or re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) for quoted, plain in found)
    return [word for word in words if word]
