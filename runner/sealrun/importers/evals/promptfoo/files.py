"""Follows the `file://` and `$ref` references of a promptfoo file, and reads its files of tests."""

import glob
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from pydantic import JsonValue

from sealrun.errors import InputError
from sealrun.importers.evals.source import Source, sound_tree
from sealrun.study.reading.problems import Problem, ProblemsError, shown
from sealrun.study.reading.scalars import read_free
from sealrun.study.reading.sheets import read_sheet
from sealrun.study.reading.yaml_tree import MAX_DEPTH, MAX_VALUES

FILE = "file://"
DATA = (".yaml", ".yml", ".json")
_CODE = re.compile(r"\.(?:[cm]?[jt]s|py|rb|sh)(?::[\w.]+)?$")
_CELL = re.compile(r"((?:not-)?[a-z]+(?:-[a-z0-9]+)*)(?:\(([0-9.]+)\))?(?::(.*))?", re.DOTALL)
_OLD_NAMES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
# Any other start of a cell is part of the text that the answer must equal.
_TYPES = re.compile(
    r"(?:not-)?(?:i?contains(?:-[a-z]+)?|is-(?:json|xml|sql|html|refusal|valid-[a-z-]+)|equals|regex|starts-with"
    r"|python|javascript|ruby|llm-rubric|skill-used|cost|latency|similar|levenshtein|rouge-n|bleu|gleu|meteor"
    r"|factuality|g-eval|answer-relevance|context-[a-z]+|model-graded-[a-z]+|classifier|moderation|webhook"
    r"|perplexity(?:-score)?|finish-reason|guardrails|word-count|search-rubric|trace-[a-z-]+|tool-call-f1)"
)


class Files:
    """The files around one promptfoo file. Its paths start at `folder`."""

    def __init__(self, source: Source, folder: Path) -> None:
        self.source, self.folder = source, folder
        self._values = 0

    def paths(self, written: str) -> list[Path]:
        """What a path or a glob names. Raises InputError if that is nothing, or a program."""
        path = written.removeprefix(FILE)
        if "://" in path or path.startswith("exec:"):
            raise InputError(
                f"{shown(written)} is not a file, and nothing is fetched or run. Save it as one."
            )
        if _CODE.search(path):
            raise InputError(
                f"{shown(path)} is a program, and none runs on the host. Save its output instead."
            )
        if not glob.has_magic(path):
            return [self.source.find(path, self.folder)]
        self.source.inside(self.folder / re.split(r"[*?\[]", path)[0])
        if not (found := sorted(glob.glob(path, root_dir=self.folder, recursive=True))):
            raise InputError(f"no file fits {shown(path)}. Correct the pattern.")
        return [self.source.inside(self.folder / each) for each in found]

    def content(self, written: str) -> JsonValue:
        """The data of a YAML or JSON file, or the text of any other, without the space around it."""
        path, *more = self.paths(written)
        if more:
            raise InputError(f"{shown(written)} fits several files. Name one.")
        if path.suffix.lower() in DATA:
            return self.document(path)
        if "\0" in (text := self.source.text(path)):
            raise InputError(f"{shown(written)} is not text. Name a file that is.")
        return text.strip()

    def document(self, path: Path) -> JsonValue:
        """With each `$ref` replaced by what it names."""
        whole = self.source.value(path)
        return self._resolved(whole, whole, path, 0)

    def _resolved(self, value: JsonValue, whole: JsonValue, path: Path, depth: int) -> JsonValue:
        self._values += 1
        if depth > MAX_DEPTH or self._values > 4 * MAX_VALUES:
            raise InputError(
                f"{self.source.label(path)}: its `$ref`s go round, or copy too much. Remove some."
            )
        if isinstance(value, list):
            return [self._resolved(each, whole, path, depth + 1) for each in value]
        if not isinstance(value, dict):
            return value
        # The references in a JSON Schema are its own.
        kept = ("schema", "output_schema", *(["value"] if str(value.get("type")).endswith("-json") else []))
        own = {
            key: each if key in kept else self._resolved(each, whole, path, depth + 1)
            for key, each in value.items()
            if key != "$ref"
        }
        if not isinstance(reference := value.get("$ref"), str):
            return own
        file, _, pointer = reference.partition("#")
        if file:
            path = self.source.find(file.removeprefix(FILE), path.parent)
            whole = self.source.value(path)
        named = self._resolved(_at(whole, pointer, self.source.label(path)), whole, path, depth + 1)
        return named | own if isinstance(named, dict) else named

    def tests_in(self, path: Path, columns: Collection[str]) -> Iterator[tuple[str, JsonValue]]:
        """Each test of a file, with its place. A CSV file's header is the row that has `columns`."""
        label, suffix = self.source.label(path), path.suffix.lower()
        self.source.answers.add(path)
        if suffix in DATA:
            found = self.document(path)
            tests = found if isinstance(found, list) else [found]
            yield from ((f"{label}, test {number}", test) for number, test in enumerate(tests, 1))
        elif suffix == ".jsonl":
            for number, line in enumerate(self.source.text(path).split("\n"), 1):
                if line.strip():
                    yield f"{label}:{number}", _json_line(line, label, number)
        elif suffix in (".csv", ".tsv"):
            sheet = read_sheet(self.source.data(path), label, sorted(each.lower() for each in columns))
            for row in sheet.rows:
                yield f"{label}:{row.line}", _row_test(dict.fromkeys(sheet.columns, "") | row.cells)
        else:
            raise InputError(f"{label} cannot be read as tests. Save it as CSV, YAML, JSON or JSON Lines.")


def _at(whole: JsonValue, pointer: str, label: str) -> JsonValue:
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        members = {str(n): each for n, each in enumerate(whole)} if isinstance(whole, list) else whole
        if not isinstance(members, dict) or key not in members:
            raise InputError(f"{label} has no {shown(pointer)}, which a `$ref` names. Correct it.")
        whole = members[key]
    return whole


def _json_line(line: str, label: str, number: int) -> JsonValue:
    try:
        return read_free(sound_tree(line.encode(), label))
    except ProblemsError as error:
        raise ProblemsError(Problem(label, number, each.message) for each in error.problems) from None


def _row_test(cells: dict[str, str]) -> JsonValue:
    own = {name.lower(): cell for name, cell in cells.items() if name.startswith("__") and cell}
    asserts = [_cell_assert(own.pop(name)) for name in list(own) if re.fullmatch(r"__expected[0-9]*", name)]
    options: JsonValue = {key: own.pop(f"__{key}") for key in ("prefix", "suffix") if f"__{key}" in own}
    rest = {name[2:]: cell for name, cell in own.items() if not name.startswith(("__metadata", "__metric"))}
    values: JsonValue = {name: cell for name, cell in cells.items() if not name.startswith("__")}
    return {**rest, "vars": values, "assert": asserts, "options": options}


def _cell_assert(cell: str) -> JsonValue:
    if cell.startswith(FILE) and _CODE.search(cell):
        return {"type": "python" if ".py" in cell else "javascript", "value": cell}
    found = _CELL.fullmatch(cell)
    if found and found[1] in _OLD_NAMES and found[3] is not None:
        return {"type": _OLD_NAMES[found[1]], "value": found[3].strip()}
    if found and _TYPES.fullmatch(found[1]):
        return {"type": found[1], "threshold": found[2], "value": found[3] and found[3].strip()}
    return {"type": "equals", "value": cell}
