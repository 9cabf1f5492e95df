"""One SWE-bench instance, checked: all that its task needs, and what that task will lack."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sealrun.base.wording import all_of
from sealrun.errors import InputError
from sealrun.importers.swebench.eval_script import EvalScript
from sealrun.importers.swebench.sources import Row
from sealrun.study.reading.problems import shown

_PARSERS = {
    "pytest": ("pytest", "astroid", "flask", "marshmallow", "pvlib", "pyvista", "sqlfluff", "xarray"),
    "pytest-short-paths": ("pytest_options", "pydicom", "pylint", "requests"),
    "pytest-whole-names": ("pytest_v2", "astropy", "scikit", "sphinx"),
    **{name: (name,) for name in ("django", "matplotlib", "seaborn", "sympy")},
}
# By SWE-bench's name for a parser, the grader's name for what it reads.
LOG_FORMATS = {f"parse_log_{parser}": name for name, parsers in _PARSERS.items() for parser in parsers}
_NEWER = "Use the data set as SWE-bench 5 publishes it, with `image`, `eval_script` and `log_parser`."


class Instance:
    """Raises InputError, with a reason that does not name the row, if it cannot become a task."""

    def __init__(self, row: Row) -> None:
        if row.fault:
            raise InputError(row.fault)
        self._row = row
        self.id = self._needed("instance_id")
        self._require_runnable()
        self.image = self._text("image").strip()
        if not re.fullmatch(r"[A-Za-z0-9._/:@-]+", self.image):
            raise InputError(
                f"its `image`, {shown(self.image)}, is not an image's name. Write one like repo:1."
            )
        self.repo = self._text("repo")
        self.statement = self._needed("problem_statement")
        self.patch, self.test_patch = self._text("patch"), self._text("test_patch")
        self.script = EvalScript(self._text("eval_script"), self._text("base_commit").strip())
        # What the grader reads from instance.json.
        self.grading = {
            "log_format": self._log_format(),
            "fail_only": self._is_fail_only(),
            "fail_to_pass": self._tests("FAIL_TO_PASS"),
            "pass_to_pass": self._tests("PASS_TO_PASS"),
        }
        if not self.grading["fail_to_pass"]:
            raise InputError("its FAIL_TO_PASS is empty, so it would pass with no work. Name a test there.")
        self.losses = tuple(self._losses())

    def _text(self, key: str) -> str:
        value = self._row.values.get(key)
        if value is not None and not isinstance(value, str):
            raise InputError(f"its `{key}` is not text. Write it as a string.")
        if re.search("[\ud800-\udfff]", value or ""):
            raise InputError(f"its `{key}` has half of a Unicode character. Remove that escape.")
        return value or ""

    def _needed(self, key: str) -> str:
        if not self._text(key).strip():
            raise InputError(f"it has no `{key}`. Every instance needs one.")
        return self._text(key)

    def _decoded(self, key: str) -> Any:
        """Some data sets hold a list or a mapping as JSON, in a string."""
        value = self._row.values.get(key)
        try:
            return json.loads(value) if isinstance(value, str) and value.strip() else value
        except (ValueError, RecursionError):
            raise InputError(f"its `{key}` is text that is not JSON. Write it as JSON.") from None

    def _require_runnable(self) -> None:
        is_smith = "swesmith" in self._text("repo") + self._text("image_name")
        if is_smith or (self._text("image_name") and not self._text("test_patch") + self._text("image")):
            raise InputError(
                "it is a row of SWE-smith, whose `patch` makes the bug and does not fix it. "
                "Only SWE-bench's own format is read."
            )
        needs = {"image": "no image", "eval_script": "no test script", "log_parser": "no log parser"}
        if lacking := [what for key, what in needs.items() if not self._text(key).strip()]:
            raise InputError(f"it names {all_of(lacking)}. {_NEWER}")

    def _log_format(self) -> str:
        parser = self._text("log_parser").strip()
        if parser not in LOG_FORMATS:
            raise InputError(
                f"sealrun lacks its log parser, {shown(parser)}. It has those of SWE-bench's Python projects."
            )
        return LOG_FORMATS[parser]

    def _is_fail_only(self) -> bool:
        kind = self._text("eval_type").strip() or "pass_and_fail"
        if kind not in ("pass_and_fail", "fail_only"):
            raise InputError(f"its `eval_type` is {shown(kind)}. Write pass_and_fail or fail_only.")
        return kind == "fail_only"

    def _tests(self, key: str) -> list[str]:
        names = self._decoded(key)
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise InputError(f"its `{key}` is not a list of tests' names. Write one, or [] for none.")
        return names

    def _losses(self) -> Iterator[str]:
        """Raises InputError for a loss that would change the verdict."""
        assets, folder = self._decoded("image_assets") or {}, self._row.folder
        needs_files = not isinstance(assets, dict) or assets.get("test_patch") or assets.get("patch")
        if needs_files or (folder and any(folder.glob("test_assets/*"))):
            raise InputError(
                "its tests need binary files, which sealrun does not fetch. Put them in `test_patch`."
            )
        if assets.get("problem_statement") or (folder and any(folder.glob("problem_assets/*"))):
            yield "The pictures that the issue links to: the actor gets only its text."
        if self.script.installs:
            yield (
                "The test script's install has no network. If it fails, the tests use what the image has "
                "installed, and compiled code is not built again."
            )
        if self._text("hints_text").strip():
            yield "`hints_text` is left out, since it can give the fix away."
        if not self.patch.strip():
            yield "It has no `patch`, so `sealrun validate` cannot show that it can be passed."
        if folder and (folder / "Dockerfile").exists():
            yield "Its Dockerfile is not built. If no registry has its `image`, build it under that name."
