"""Go modules."""

from sealrun.importers.toolchains.interface import Project, Setup

# The usual image's GOPATH is read-only here.
_ENV = {"GOPATH": "/home/actor/go", "GOFLAGS": "-modcacherw", "GOTOOLCHAIN": "local"}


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
        if not lock:
            # A commit from before modules.
            return Setup(env=_ENV | {"GO111MODULE": "off"})
        return Setup(
            "go mod download && { go test -vet=off -run '^$' ./... || true; }",
            lock,
            env=_ENV,
            summary="by go.mod",
        )
