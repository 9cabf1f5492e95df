"""Reads the rows of a SWE-bench data set, from a file or from task folders."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sealrun.errors import InputError
from sealrun.study.reading.syntax_hints import json_cause
from sealrun.study.reading.text import read_start
from sealrun.study.reading.yaml_tree import Node, read_tree

_GAP = re.compile(r"[\s\ufeff\x1a,]*")
_PARQUET = b"PAR1"
_TEXT_FILES = {
    "problem_statement": "problem_statement.md",
    "eval_script": "eval.sh",
    "patch": "gold.patch",
    "test_patch": "test.patch",
    "hints_text": "hints.md",
}
_WANTED = "Name a JSON, JSON Lines or Parquet file of SWE-bench's instances, or a folder of its task folders."


class Row(NamedTuple):
    """One instance as its source has it."""

    # Where it stands, such as "row 3" or a folder's name.
    place: str
    values: dict[str, Any]
    # Why it cannot be used, if reading has shown that already.
    fault: str | None = None
    folder: Path | None = None


def read_rows(source: Path) -> list[Row]:
    """Raises InputError if the source as a whole cannot be read, or has no row."""
    if source.is_dir():
        splits = _published_splits(source)
        rows = [_folder_row(folder, splits) for folder in _task_folders(source)]
    elif source.exists():
        data = _bytes(source)
        values = _parquet_values(data, source) if data.startswith(_PARQUET) else _json_values(data, source)
        rows = [_row(f"row {number}", value) for number, value in enumerate(values, 1)]
    else:
        raise InputError(f"{source} does not exist. {_WANTED}")
    if not rows:
        raise InputError(f"{source} holds no instance. {_WANTED}")
    return rows


def looks_like_swebench(source: Path) -> bool:
    """Whether a file names SWE-bench's columns, or a folder has its task folders."""
    if source.is_dir():
        return any((folder / "tests.json").is_file() for folder in _task_folders(source))
    start = read_start(source)
    columns = (b"FAIL_TO_PASS",) if start.startswith(_PARQUET) else (b'"FAIL_TO_PASS":', b'"instance_id":')
    # In a conversation about SWE-bench, these quotes would be escaped.
    return all(column in start for column in columns)


def _row(place: str, value: object) -> Row:
    if isinstance(value, dict):
        return Row(place, value)
    return Row(place, {}, 'it is not an object. Write one like {"instance_id": ...}.')


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _text(data: bytes, path: Path) -> str:
    """A data set is often larger than the files that `decode_text` allows."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}:{line}: this is not UTF-8 text. Unpack the file, or save it as UTF-8."
        ) from None


def _json_values(data: bytes, path: Path) -> Iterator[object]:
    """The items of an array, or the values that follow each other."""
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, and not the data. Run `git lfs pull`.")
    text, end = _text(data, path), 0
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{error.lineno}: {_syntax_fault(error)}") from None
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, gap.end()) + 1
            raise InputError(f"{path}:{line}: the value that starts here cannot be read: {error}.") from None
        yield from value if isinstance(value, list) else [value]


def _syntax_fault(error: json.JSONDecodeError) -> str:
    """A line can be a whole data set, so only its start and the place of the fault are looked at."""
    start = error.doc.rfind("\n", 0, error.pos) + 1
    near = "".join(error.doc[max(0, error.pos - 100) : error.pos + 1].split())[-2:]
    reason = f"{error.msg.removesuffix(' at')}, at column {error.colno}"
    cause = json_cause(error.doc[start : start + 10]) or (near in (",]", ",}") and json_cause(near))
    return cause or f"this is not valid JSON ({reason}). Mend it, or export the data set again."


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"an object has the key `{repeated[0]}` twice. Keep one")
    return dict(pairs)


def _parquet_values(data: bytes, path: Path) -> list[object]:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        fix = "Install sealrun with its `parquet` extra, or run `pip install pyarrow` in its environment."
        raise InputError(f"{path} is a Parquet file, and reading one needs pyarrow. {fix}") from None
    try:
        return list(parquet.ParquetFile(pyarrow.BufferReader(data)).read(use_threads=False).to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read as Parquet. Download it again. pyarrow said: {error}"
        ) from None


def _task_folders(source: Path) -> list[Path]:
    """The source may be one task, a folder of tasks, or a repository that has them under `tasks`."""
    for folders in ([source], source.glob("tasks/*"), source.glob("*")):
        if found := sorted(each for each in folders if _is_task(each)):
            return found
    return []


def _is_task(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("task.yaml", "problem_statement.md"))


def _published_splits(source: Path) -> list[str] | None:
    """A repository of tasks keeps withdrawn ones too, in a split that its sweb.yaml does not name."""
    whole = source.resolve()
    settings = (whole.parent if whole.name == "tasks" else whole) / "sweb.yaml"
    if not settings.is_file():
        return None
    splits = _yaml_keys(settings).get("splits", ["test"])
    return splits if isinstance(splits, list) else [splits]


def _folder_row(folder: Path, splits: list[str] | None) -> Row:
    name = folder.resolve().name
    try:
        values = _yaml_keys(folder / "task.yaml")
        tests = list(_json_values(_bytes(folder / "tests.json"), folder / "tests.json"))
        if len(tests) != 1 or not isinstance(tests[0], dict):
            raise InputError("tests.json is not one object. Give it the keys FAIL_TO_PASS and PASS_TO_PASS.")
        paths = {key: folder / file for key, file in _TEXT_FILES.items() if (folder / file).exists()}
        values |= tests[0] | {key: _text(_bytes(path), path) for key, path in paths.items()}
    except InputError as error:
        return Row(name, {}, str(error))
    if splits is not None and values.get("split") not in splits:
        return Row(name, values, "sweb.yaml does not publish its `split`. To import it, name its own folder.")
    return Row(name, values, folder=folder)


def _yaml_keys(path: Path) -> dict[str, Any]:
    root, problems = read_tree(_bytes(path), str(path))
    if problems:
        raise InputError(str(problems[0]))
    if root.entries is None:
        raise InputError(f"{path} is not a mapping. Write its keys as `key: value`.")
    return {key: _plain(node) for key, (_, node) in root.entries.items()}


def _plain(node: Node) -> object:
    """Scalars stay text, as they are spelt."""
    if node.entries is not None:
        return {key: _plain(value) for key, (_, value) in node.entries.items()}
    if node.items is not None:
        return [_plain(item) for item in node.items]
    return None if node.is_null else node.text
