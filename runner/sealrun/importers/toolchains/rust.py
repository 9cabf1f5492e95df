"""Rust packages and workspaces."""

import re

from sealrun.importers.toolchains.interface import Project, Setup

# The usual image's CARGO_HOME is read-only here.
_ENV = {"CARGO_HOME": "/home/actor/.cargo", "CARGO_NET_OFFLINE": "true"}


class Rust:
    """The crates go into HOME. Each check compiles them, since a `target` is too large to copy for each."""

    name = "Rust"
    sources = r"\.rs\Z"
    runners = r"\bcargo\b"

    def lock_files(self, project: Project) -> list[str]:
        return [path for path in project.paths if re.search(r"(?:^|/)Cargo\.(?:toml|lock)\Z", path)]

    def image(self, project: Project, check: str) -> str | None:
        pinned = re.search(
            r"\b1\.\d+(?:\.\d+)?", project.text("rust-toolchain.toml") or project.text("rust-toolchain")
        )
        return f"rust:{pinned[0] if pinned else 1}-bookworm"

    def check(self, project: Project) -> str | None:
        return "cargo test --workspace --no-fail-fast {tests}" if "Cargo.toml" in project.paths else None

    def setup(self, project: Project, check: str) -> Setup:
        lock = tuple(map(project.text, self.lock_files(project)))
        return Setup("CARGO_NET_OFFLINE=false cargo fetch" if lock else None, lock, env=_ENV)
