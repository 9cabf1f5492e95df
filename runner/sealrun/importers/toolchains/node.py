"""Node projects: package.json, with npm, Yarn or pnpm."""

import json
import re
from contextlib import suppress
from typing import Any

from sealrun.base.json_values import part
from sealrun.importers.toolchains.interface import Project, Setup

_INSTALLS = {
    "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "npm-shrinkwrap.json": "npm ci",
}
# With what makes each runner name every test.
_RUNNERS = {
    "jest": "--verbose",
    "vitest": "--run --reporter=verbose",
    "mocha": "--reporter tap",
    "ava": "--tap",
}
_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "workspaces", "overrides")


class Node:
    """The dependencies go into node_modules."""

    name = "Node"
    sources = r"\.[cm]?[jt]sx?\Z"
    runners = r"\b(?:node|npm|npx|yarn|pnpm|jest|vitest|mocha|ava)\b"

    def lock_files(self, project: Project) -> list[str]:
        return project.present(("package.json", *_INSTALLS))

    def image(self, project: Project, check: str) -> str | None:
        pinned = re.match(r"\s*v?(\d+)", project.text(".nvmrc") or project.text(".node-version"))
        return f"node:{pinned[1] if pinned else 22}-bookworm"

    def check(self, project: Project) -> str | None:
        script = str(part(_package(project), "scripts").get("test") or "no test specified")
        if "no test specified" in script:
            return None
        if re.search(r"\bnode\b[^&|;]* --test\b", script):
            loaders = re.findall(r" --(?:import|require|loader)[ =]\S+| --experimental-[\w-]+", script)
            return f"node{''.join(loaders)} --test {{tests}}"
        for runner, flags in _RUNNERS.items():
            if re.search(rf"\b{runner}\b", script):
                # Words after `--` go to a script's last command, which may be another.
                start = runner if re.search(r"[&|;]", script) else "npm test --"
                return f"{start} {flags} {{tests}}"
        return "npm test"

    def setup(self, project: Project, check: str) -> Setup:
        needs, locks = [_package(project).get(key) for key in _NEEDS], project.present(_INSTALLS)
        if not any(needs):
            return Setup()
        install = _INSTALLS[locks[0]] if locks else "npm install"
        if ".yarnrc.yml" in project.paths:
            install = "corepack yarn install --immutable"
        # Vite writes into node_modules, so that cannot be read-only.
        shared = () if '"vite' in json.dumps(needs) else ("node_modules",)
        lock = (json.dumps(needs), *map(project.text, locks))
        return Setup(f"{install} && mkdir -p node_modules", lock, shared, ("node_modules/.bin",))


def _package(project: Project) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := json.loads(project.text("package.json")), dict):
            return found
    return {}
