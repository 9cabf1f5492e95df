"""Go modules."""

import re

from sealrun.importers.toolchains.interface import Project, Setup

# The usual image's GOPATH is read-only here.
_ENV = {"GOPATH": "/home/actor/go", "GOFLAGS": "-modcacherw", "GOTOOLCHAIN": "local"}
_WARM = "{ go test -vet=off -run '^$' ./... || true; }"


class Go:
    """The modules and a warm build cache go into HOME. Else each check would compile Go's library."""

    name = "Go"
    sources = r"\.go\Z"
    runners = r"\bgo +test\b"

    def lock_files(self, project: Project) -> list[str]:
        return project.present(("go.mod", "go.sum", "go.work"))

    def image(self, project: Project, check: str) -> str | None:
        return "golang:1-bookworm"

    def check(self, project: Project) -> str | None:
        return "go test {tests}" if "go.mod" in project.paths else None

    def setup(self, project: Project, check: str) -> Setup:
        lock = tuple(map(project.text, self.lock_files(project)))
        if lock:
            return Setup(f"go mod download && {_WARM}", lock, env=_ENV, summary="by go.mod")
        # A commit from before modules. Its tests may import it by the name that it has today.
        if named := re.search(r'(?m)^module\s+"?([\w./~-]+)', project.repository.text("HEAD", "go.mod")):
            name = re.sub(r"/v[0-9]+$", "", named[1])
            create = f"go mod init {name} && go mod edit -go=1.12"
            return Setup(f"{create} && go build testing && {_WARM}", env=_ENV)
        return Setup(env=_ENV | {"GO111MODULE": "off"})
