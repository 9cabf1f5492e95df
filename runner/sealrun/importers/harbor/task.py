"""Reads one Harbor task: the keys that it becomes, and what cannot be carried over."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sealrun.errors import InputError
from sealrun.importers.harbor.scripts import STAGE
from sealrun.study.reading.text import decode_text, read_start

_DOWNLOADS = re.compile(
    r"^[^#\n]*?\b(apt(?:-get)? +(?:-\S+ +)*(?:install|update)|apk add|curl|wget|uvx|uv (?:add|sync)"
    r"|pip3? install|npm (?:ci|install)|git clone)\b",
    re.MULTILINE,
)
_PARTS = ("instruction.md", "task.toml", "environment", "tests", "solution", "README.md")
# They describe the task, and change nothing in a run.
_DESCRIPTIVE = ("version", "schema_version", "task", "metadata", "source")
_WEEK = 7 * 86400


class HarborTask:
    """Raises InputError if the task cannot run at all. Reading a key takes it, and the rest are named."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.losses: list[str] = []
        try:
            self._config = tomllib.loads(self._text("task.toml"))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"task.toml is not valid TOML: {error}.") from None
        self._require_runnable()
        # Harbor drops the comments that mark a benchmark's text before it sends the instruction.
        canary = r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)\s*\n)+"
        self.prompt = re.sub(canary, "", self._text("instruction.md"), flags=re.IGNORECASE)
        if not self.prompt.strip():
            raise InputError("instruction.md is empty.")
        self.solved = (folder / "solution/solve.sh").is_file()
        self.uploads = False
        self.call_seconds = self._seconds("agent")
        self.memory_mb = self._memory()
        self.keys: dict[str, Any] = {"environment": self._environment(), "checks": [self._check()]}
        if self.solved:
            self.keys["solution"] = {"run": self._command("solution", "solve.sh")}
        self.losses += self._left_over()

    def _text(self, name: str) -> str:
        if not (self.folder / name).is_file():
            raise InputError(f"it has no {name}.")
        return decode_text(read_start(self.folder / name), name)

    def _take(self, table: str, key: str, *kinds: type) -> Any:
        values = self._config.get(table, {})
        if not isinstance(values, dict) or (key in values and type(values[key]) not in kinds):
            raise InputError(
                f"`{table}.{key}` in task.toml is not of the type that Harbor's format gives it."
            )
        return values.pop(key, None)

    def _require_runnable(self) -> None:
        if self._config.get("steps"):
            raise InputError("it has `steps`. Write them as the tasks of a study with `chain: true`.")
        if (self._take("environment", "os", str) or "linux").lower() != "linux":
            raise InputError("it needs a system other than Linux.")
        self._text("tests/test.sh")

    def _seconds(self, table: str) -> float | None:
        seconds: float | None = self._take(table, "timeout_sec", int, float)
        if seconds is not None and not 0 < seconds <= _WEEK:
            self.losses.append(f"`{table}.timeout_sec` is not between 0 and 7 days.")
            return None
        return seconds

    def _memory(self) -> int | None:
        older = self._take("environment", "memory", str)
        size = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *([GM])i?B?", older or "", re.IGNORECASE)
        if older and not size:
            self.losses.append("`environment.memory` is not a size such as 2G.")
        given = int(float(size[1]) * (1024 if size[2] in "Gg" else 1)) if size else None
        return self._take("environment", "memory_mb", int) or given

    def _environment(self) -> dict[str, Any]:
        image = self._take("environment", "docker_image", str)
        has_dockerfile = (self.folder / "environment/Dockerfile").is_file()
        if not image and not has_dockerfile:
            raise InputError("it has neither environment/Dockerfile nor `environment.docker_image`.")
        if any((self.folder / "environment").glob("*compose.y*ml")):
            self.losses.append("Its Compose file: a call has one container, and no services.")
        elif not has_dockerfile:
            self.uploads = any((self.folder / "environment").glob("*"))
        workdir = self._take("environment", "workdir", str)
        workdir = workdir or (_workdir(self._text("environment/Dockerfile")) if has_dockerfile else None)
        if not workdir or workdir == "/" or "$" in workdir:
            workdir = "/app"
            self.losses.append("It names no usable working folder, so /app is assumed. Check `workdir`.")
        if self._take("environment", "allow_internet", bool):
            self.losses.append("`environment.allow_internet`: containers have no network.")
        keys = {"image": image} if image else {"dockerfile": "environment/Dockerfile"}
        env = self._variables("environment")
        return {**keys, "workdir": workdir, **({"env": env} if env else {})}

    def _variables(self, table: str) -> dict[str, str]:
        kept = {}
        for name, value in (self._take(table, "env", dict) or {}).items():
            if "${" in str(value):
                self.losses.append(f"`{table}.env.{name}`: no variable of the host reaches a container.")
            else:
                kept[name] = str(value)
        return kept

    def _command(self, table: str, script: str) -> list[str]:
        variables = [f"{name}={value}" for name, value in self._variables(table).items()]
        return [*(["env", *variables] if variables else []), "sh", f"{STAGE}/{script}"]

    def _check(self) -> dict[str, Any]:
        run = self._command("verifier", "verify.sh")
        return {"id": "reward", "run": run, "score": True, "seconds": self._seconds("verifier") or 600}

    def _left_over(self) -> Iterator[str]:
        for script in ("tests/test.sh", *(["solution/solve.sh"] if self.solved else [])):
            text = read_start(self.folder / script).decode(errors="replace")
            if found := _DOWNLOADS.search(text):
                yield f"{script} runs `{found[1]}`, but has no network. Install what it needs in the image."
            if "\r\n" in text:
                yield f"{script} has Windows line endings, which a shell misreads. Save it with LF."
        for table, values in self._config.items():
            pairs = values.items() if isinstance(values, dict) else [("", values)]
            for key, value in pairs if table not in _DESCRIPTIVE else ():
                if value and (key, value) not in (("user", "root"), ("network_mode", "no-network")):
                    yield f"`{table}{'.' * bool(key)}{key}` in task.toml has no counterpart."
        for path in sorted(self.folder.iterdir()):
            if path.name not in _PARTS and not path.name.startswith("."):
                yield f"{path.name} is not copied."
        if not self.solved:
            yield "It has no solution/solve.sh, so `sealrun validate` cannot show that it can be passed."


def _workdir(dockerfile: str) -> str | None:
    """Of the last stage, which may build on an earlier one."""
    stages: dict[str, str | None] = {}
    stage = ""
    for word, rest in re.findall(r"(?im)^[ \t]*(FROM|WORKDIR)[ \t]+(\S.*?)\s*$", dockerfile):
        if word.upper() == "FROM":
            names = [name.lower() for name in rest.split() if not name.startswith("--")] or [""]
            stage = names[-1]
            stages[stage] = stages.get(names[0])
        else:
            stages[stage] = posixpath.normpath(posixpath.join(stages.get(stage) or "/", rest.strip("\"'")))
    return stages.get(stage)
