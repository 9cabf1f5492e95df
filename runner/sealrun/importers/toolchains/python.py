"""Python projects: pyproject.toml, setup.py or requirements files, with pip, uv or Poetry."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from sealrun.base.json_values import part
from sealrun.base.wording import all_of
from sealrun.importers.toolchains.interface import Project, Setup

_USUAL_MINOR = 12
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
_LOCKS = ("uv.lock", "poetry.lock")
_REQUIREMENTS = re.compile(
    r"(?:(?:dev|test)[-_]|tests?/)?requirements(?:[-_/](?:dev|tests?|testing|base))?\.txt"
)
_FOR_TESTS = ("test", "tests", "testing")
# A snapshot holds no times, so compiled files are only used if they do not depend on any.
_COMPILE = "{ .venv/bin/python -m compileall -qq -f -j 0 --invalidation-mode unchecked-hash .venv || true; }"
# `prepare` runs before the workspace has a commit, or a tag to read a version from.
_VERSIONS = dict.fromkeys(("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "PBR_VERSION"), "999.0")


class Python:
    """The dependencies go into .venv, with the project itself as an editable install."""

    name = "Python"
    sources = r"\.py\Z"
    runners = r"\b(?:python[\d.]*|pytest)\b"

    def lock_files(self, project: Project) -> list[str]:
        return [*project.present((*_PACKAGING, *_LOCKS)), *filter(_REQUIREMENTS.fullmatch, project.paths)]

    def image(self, project: Project, check: str) -> str | None:
        if not self.setup(project, check).prepare:
            return None
        pinned = re.match(r"\s*3\.(\d+)", project.text(".python-version"))
        least = re.search(
            r"[>~=]=\s*3\.(\d+)", str(part(_pyproject(project), "project").get("requires-python"))
        )
        minor = int(pinned[1]) if pinned else max(_USUAL_MINOR, int(least[1]) if least else 0)
        return f"python:3.{minor}-bookworm"

    def check(self, project: Project) -> str | None:
        tests = [path for path in project.paths if re.search(r"(?:^|/)test[^/]*\.py\Z|_test\.py\Z", path)]
        settings = [*self.lock_files(project), "tox.ini", "noxfile.py"]
        texts = [project.text(path) for path in (*settings, *islice(tests, 20))]
        has_settings = any(path.endswith(("conftest.py", "pytest.ini")) for path in project.paths)
        if has_settings or any("pytest" in text for text in texts):
            return "python3 -m pytest {tests}"
        if "manage.py" in project.paths:
            return "python3 manage.py test --verbosity 2"
        runner = "unittest" if any("unittest" in text for text in texts) else "pytest"
        return f"python3 -m {runner} {{tests}}" if tests else None

    def setup(self, project: Project, check: str) -> Setup:
        settings, files = _pyproject(project), self.lock_files(project)
        steps = list(_steps(project, settings, files, "pytest" in check))
        if not steps:
            return Setup()
        texts = [project.text(path) for path in files if path != "pyproject.toml"]
        has_src = any(path.startswith("src/") for path in project.paths)
        lock = (*texts, json.dumps([has_src, *_installed_by(settings)], default=str))
        prepare = " && ".join(["python3 -m venv --system-site-packages .venv", *steps, _COMPILE])
        needs_version = re.search("scm|vcs|pbr", project.text("pyproject.toml") + project.text("setup.py"))
        summary = f"into .venv, by {all_of(files) or 'pip'}"
        return Setup(prepare, lock, (".venv",), (".venv/bin",), _VERSIONS if needs_version else {}, summary)


def _pyproject(project: Project) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(project.text("pyproject.toml"))
    return {}


def _installed_by(settings: dict[str, Any]) -> Iterator[object]:
    """The parts of pyproject.toml that an installation depends on. A new version number is not one."""
    own, tools = part(settings, "project"), part(settings, "tool")
    yield from map(own.get, ("name", "dependencies", "optional-dependencies", "scripts", "entry-points"))
    yield from map(settings.get, ("build-system", "dependency-groups"))
    yield from (tools.get("setuptools"), tools.get("uv"), part(tools, "hatch").get("build"))
    yield {key: value for key, value in part(tools, "poetry").items() if key != "version"}


def _steps(project: Project, settings: dict[str, Any], files: list[str], uses_pytest: bool) -> Iterator[str]:
    extras = _for_tests(part(part(settings, "project"), "optional-dependencies"))
    groups = part(settings, "dependency-groups")
    wanted: list[str] = []
    if "uv.lock" in files:
        chosen = [
            *(f"--extra={name}" for name in extras),
            *(f"--group={name}" for name in _for_tests(groups)),
        ]
        yield _with_tool(
            "uv", "sync", "--frozen", "--inexact", "--no-cache", "--python=.venv/bin/python", *chosen
        )
    elif "poetry.lock" in files:
        yield _with_tool(
            "poetry", "install", "--no-interaction", "--no-cache", *(f"--extras={e}" for e in extras)
        )
    else:
        wanted += (word for path in files if _REQUIREMENTS.fullmatch(path) for word in ("-r", path))
        wanted += (each for name in _for_tests(groups) for each in _group(groups, name, ()))
        if "setup.py" in files or "project" in settings or "build-system" in settings:
            named = extras if "project" in settings else _FOR_TESTS
            wanted += ["-e", f".[{','.join(named)}]" if named else "."]
    if wanted := wanted + ["pytest"] * uses_pytest:
        yield shlex.join([".venv/bin/python", "-m", "pip", "install", "-q", "--no-compile", *wanted])


def _with_tool(tool: str, *words: str) -> str:
    install = f"python3 -m venv /tmp/tool && /tmp/tool/bin/pip install -q {tool}"
    # Like pip, uv is to trust the image's certificates.
    return f'{install} && UV_SYSTEM_CERTS=1 VIRTUAL_ENV="$PWD/.venv" /tmp/tool/bin/{tool} {shlex.join(words)}'


def _for_tests(lists: dict[str, Any]) -> list[str]:
    return [name for name in _FOR_TESTS if name in lists] or ["dev"] * ("dev" in lists)


def _group(groups: dict[str, Any], name: str, above: tuple[str, ...]) -> Iterator[str]:
    for each in groups[name] if name not in above and isinstance(groups.get(name), list) else ():
        if isinstance(each, dict):
            yield from _group(groups, str(each.get("include-group")), (*above, name))
        else:
            yield str(each)
