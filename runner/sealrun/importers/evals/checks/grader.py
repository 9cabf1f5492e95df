"""Decides one imported assertion: `python3 grader.py CHECK`, with the actor's response on stdin.

It is copied among a task's hidden files, and runs only in the check's container. CHECK.json lies beside it.
It uses the standard library alone.
"""

import glob
import json
import math
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Test = dict[str, Any]
Grade = tuple[bool, float]

_NODE = """
const {test, output} = JSON.parse(require("fs").readFileSync(0, "utf8"));
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
const AsyncFunction = (async () => {}).constructor;
new AsyncFunction("output", "context", test.code)(output, test.context).then((result) => {
  write(JSON.stringify(result === undefined ? null : result));
});
"""


def grade(test: Test, response: str) -> Grade:
    """Whether the test passes, and its score. Code that raises an error passes in neither direction."""
    try:
        passed, score = _KINDS[test["kind"]](test, response)
    except Exception as error:  # noqa: BLE001 - the assertion's own code may raise anything
        sys.stderr.write(f"{test['kind']}: {error!r}\n")
        return False, 0
    return (not passed, float(not passed)) if test.get("negate") else (passed, score)


def _whole(passed: bool) -> Grade:
    return passed, float(passed)


def _contains(test: Test, response: str) -> Grade:
    fold: Callable[[str], str] = str.lower if test["ignore_case"] else str
    found = [fold(text) in fold(response) for text in test["texts"]]
    return _whole(all(found) if test["all"] else any(found))


def _pattern(test: Test, response: str) -> Grade:
    text = Path(test["file"]).read_bytes().decode(errors="replace") if "file" in test else response
    if "count" in test:
        return _whole(sum(1 for _ in re.finditer(test["python"], text)) == test["count"])
    return _whole(re.search(test["python"], text) is not None)


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _json(test: Test, response: str) -> Grade:
    try:
        value = json.loads(response, parse_constant=_no_constant)
    except ValueError:
        return _whole(False)
    return _whole("equals" not in test or _same(value, test["equals"]))


def _same(one: Any, other: Any) -> bool:
    """To Python, true is 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _contains_json(test: Test, response: str) -> Grade:
    decoder = json.JSONDecoder(parse_constant=_no_constant)
    for start in re.finditer(r"\{", response):
        try:
            decoder.raw_decode(response, start.start())
        except ValueError:
            continue
        return _whole(True)
    return _whole(False)


def _created(test: Test, response: str) -> Grade:
    paths = (Path(path) for path in glob.iglob(test["glob"], recursive=True))
    return _whole(any(path.is_file() and path.as_posix() not in test["before"] for path in paths))


def _python(test: Test, response: str) -> Grade:
    names: dict[str, Any] = {"__name__": "assertion", "json": json, "math": math}
    exec(test["code"], names)
    return _result(names[test["function"]](response, test["context"]), test)


def _javascript(test: Test, response: str) -> Grade:
    given = json.dumps({"test": test, "output": response}).encode()
    printed = subprocess.run(["node", "-e", _NODE], input=given, stdout=subprocess.PIPE, check=True).stdout
    return _result(json.loads(printed), test)


def _result(result: Any, test: Test) -> Grade:
    threshold = test.get("threshold")
    if isinstance(result, bool):
        return _whole(result)
    if isinstance(result, int | float):
        return (result > 0 if threshold is None else result >= threshold), result
    passed = bool(result["pass"] if "pass" in result else result["pass_"])
    score = float(result.get("score", passed))
    # promptfoo holds a Python result to the threshold, and takes a JavaScript one at its word.
    return passed and (test["kind"] != "python" or threshold is None or score >= threshold), score


def _set(test: Test, response: str) -> Grade:
    grades = [(grade(part, response), weight) for part, weight in zip(test["tests"], test["weights"])]  # noqa: B905
    score = sum(each[1] * weight for each, weight in grades) / sum(test["weights"])
    is_met = all(each[0] for each, _ in grades) if test["threshold"] is None else score >= test["threshold"]
    return is_met, score


_KINDS: dict[str, Callable[[Test, str], Grade]] = {
    "contains": _contains,
    "equals": lambda test, response: _whole(response == test["text"]),
    "starts_with": lambda test, response: _whole(response.startswith(test["text"])),
    "pattern": _pattern,
    "json": _json,
    "contains_json": _contains_json,
    "created": _created,
    "python": _python,
    "javascript": _javascript,
    "set": _set,
}


def main() -> None:
    test = json.loads(Path(__file__).with_name(f"{sys.argv[1]}.json").read_bytes())
    try:
        passed, _ = grade(test, sys.stdin.buffer.read().decode(errors="replace"))
    except SystemExit:
        passed = False
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
