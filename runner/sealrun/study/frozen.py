"""A freeze opened for use: what each chain is given, read only from the frozen copy."""

from collections.abc import Iterator

from sealrun.errors import EvidenceError
from sealrun.records import Digest, decode
from sealrun.store.objects import ObjectReader
from sealrun.study.freeze import Freeze, Opening
from sealrun.study.manifest import Check, Provider, Task
from sealrun.study.schedule import Chain


class FrozenStudy:
    def __init__(self, digest: Digest, objects: ObjectReader) -> None:
        self.digest = digest
        self.objects = objects
        self.freeze = decode(Freeze, objects.read(digest), f"The freeze {digest}")
        self.manifest = self.freeze.manifest
        self.openings: list[Digest] = []
        self.contents = self.freeze.contents.replacing(self._open)
        self.inputs = self.contents.inputs
        self.tasks = {task.id: task for task in self.manifest.tasks}
        self.chains = [chain for block in self.freeze.schedule for chain in block.chains]
        self.actors = {arm: self.manifest.actor_of(arm) for arm in self.manifest.arms}
        self._require_whole()

    def provider(self, arm: str) -> Provider | None:
        name = self.actors[arm].provider
        return None if name is None else self.manifest.providers[name]

    def is_scripted(self, arm: str) -> bool:
        provider = self.provider(arm)
        return provider is not None and provider.script is not None

    def prompt(self, profile: str, task: Task) -> bytes:
        if task.prompt_template is not None:
            return self.objects.read(self.contents.rendered[profile].prompts[task.prompt_template])
        if task.prompt_file is not None:
            return self.objects.read(self.inputs.files[task.prompt_file])
        return (task.prompt or "").encode()

    def layers(self, chain: Chain, task: Task, previous: Digest | None) -> list[Digest]:
        """The snapshots that make up a task's starting workspace, lowest first."""
        of_task = [self.inputs.folders[task.files]] if task.files else []
        if previous is not None:
            return [previous, *of_task]
        rendered = self.contents.rendered[chain.profile].folders
        study, profile = self.manifest.files, self.manifest.profiles[chain.profile].files
        arm = self.manifest.arms[chain.arm].files
        return [
            *([self.inputs.folders[study]] if study else []),
            *([rendered[profile]] if profile else []),
            *of_task,
            *([rendered[arm]] if arm else []),
        ]

    def hidden(self, check: Check) -> list[Digest]:
        return [self.inputs.hidden[check.files]] if check.files else []

    def blobs(self) -> Iterator[Digest]:
        yield from (self.digest, *self.openings, *self.inputs.files.values())
        for rendered in self.contents.rendered.values():
            yield from rendered.prompts.values()

    def snapshots(self) -> Iterator[Digest]:
        yield from (*self.inputs.folders.values(), *self.inputs.hidden.values())
        for rendered in self.contents.rendered.values():
            yield from rendered.folders.values()
        yield from (launch.home for launch in self.freeze.launches.values())

    def _open(self, path: str, digest: Digest) -> Digest:
        if path not in self.manifest.private:
            return digest
        self.openings.append(digest)
        return decode(Opening, self.objects.read(digest), f"The commitment to {path}").digest

    def _require_whole(self) -> None:
        """A freeze may come from a stranger, so each name in it is looked up before any is relied on."""
        try:
            self.inputs.files[self.freeze.manifest_file]
            for arm in self.manifest.arms:
                self.freeze.launches[arm]
                provider = self.provider(arm)
                if provider and provider.script:
                    self.inputs.files[provider.script]
            for chain in self.chains:
                self.actors[chain.arm]
                for task in map(self.tasks.__getitem__, chain.tasks):
                    self._look_up(chain, task)
        except KeyError as name:
            raise EvidenceError(f"The freeze {self.digest} names {name}, but does not hold it.") from None

    def _look_up(self, chain: Chain, task: Task) -> None:
        self.layers(chain, task, None)
        for check in task.checks:
            self.hidden(check)
        if task.prompt_template is not None:
            self.contents.rendered[chain.profile].prompts[task.prompt_template]
        if task.prompt_file is not None:
            self.inputs.files[task.prompt_file]
