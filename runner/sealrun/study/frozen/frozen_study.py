"""A freeze opened for use: what each chain is given, read only from the frozen copy."""

from collections.abc import Collection, Iterator
from itertools import takewhile

from sealrun.base.records import MAX_VALUES, WITHHELD, Digest, decode
from sealrun.errors import EvidenceError
from sealrun.store.objects.interface import ObjectReader, ObjectWriter
from sealrun.store.snapshots import trees
from sealrun.study.frozen.assignment import Assignment
from sealrun.study.frozen.freeze import Freeze, Launch, Opening, Repositories, launch_key
from sealrun.study.frozen.pins import ImagePin
from sealrun.study.frozen.prepared import (
    Account,
    Prepared,
    PreparedWorkspace,
    ServiceStart,
    environment_key,
    service_starts,
)
from sealrun.study.frozen.prompts import Prompts
from sealrun.study.frozen.schedule import Chain
from sealrun.study.inputs.workspaces import (
    Layers,
    files_in,
    first_workspace,
    folder_of,
    layers_of,
    moved,
    next_workspace,
    shared_layers,
)
from sealrun.study.manifest.environment.environment import (
    Environment,
    GitFiles,
    environment_of,
    prepared_files,
)
from sealrun.study.manifest.providers.prices import Price
from sealrun.study.manifest.providers.provider import Provider
from sealrun.study.manifest.tasks.histories import session_task
from sealrun.study.manifest.tasks.task import Check, Task
from sealrun.study.manifest.user import SETUP, criteria_by_task


class FrozenStudy:
    """A freeze with its objects. It answers what each planned episode is given.

    Raises EvidenceError if the freeze is damaged, or names something that it does not hold.
    """

    def __init__(
        self,
        digest: Digest,
        objects: ObjectReader,
        trial: Collection[int] | None = None,
        withheld: Collection[Digest] = (),
    ) -> None:
        """An input whose commitment is `withheld` reads as WITHHELD."""
        self.withheld = frozenset(withheld)
        self.commitments: list[Digest] = []
        self.digest = digest
        self.objects = objects
        self.freeze = decode(Freeze, objects.read(digest), f"The freeze {digest}", MAX_VALUES)
        written, replication = self.freeze.manifest, self.freeze.replication
        self.manifest = replication.applied_to(written) if replication else written
        # Tables with a cell for each of these are built below, from a few values for each name.
        if len(self.manifest.arms) * len(self.manifest.profiles) * len(self.manifest.tasks) > MAX_VALUES:
            raise EvidenceError(f"The freeze {digest} plans over {MAX_VALUES:,} episodes.")
        self.openings: list[Digest] = []
        self.contents = self.freeze.contents.replacing(self._open)
        self.inputs = self.contents.inputs
        repeats = len(self.manifest.arms) * len(self.manifest.profiles) * self.manifest.repetitions
        if sum(map(abs, self.inputs.sessions.values())) * repeats > MAX_VALUES:
            raise EvidenceError(f"The freeze {digest} plans over {MAX_VALUES:,} sessions.")
        self.prepared = {key: self._open_prepared(each) for key, each in self.freeze.environments.items()}
        self.tasks = {task.id: task for task in self.manifest.tasks}
        self.blocks = [b for n, b in enumerate(self.freeze.schedule) if trial is None or n in trial]
        self.chains = [chain for block in self.blocks for chain in block.chains]
        self.actors = {arm: self.manifest.actor_of(arm) for arm in self.manifest.arms}
        self._criteria = {name: criteria_by_task(self.manifest, name) for name in self.manifest.profiles}
        # Asked for several times an episode. By identity, since a setup task's id is unique only in its list.
        self._layers: dict[tuple[str, str, int], tuple[Task, Layers]] = {}
        self._environment_keys: dict[int, tuple[Task, str | None]] = {}
        self._in_arms: dict[tuple[str, int], tuple[Task, Task]] = {}
        self._assignments: dict[int, list[Assignment]] = {}
        self._session_tasks: dict[str, list[Task]] = {}
        self.prompts = Prompts(digest, objects, self.manifest, self.contents)
        self.repositories = self._open_repositories()
        self._require_whole()

    def provider(self, arm: str) -> Provider | None:
        """The provider of the arm's actor, if it has one."""
        name = self.actors[arm].provider
        return None if name is None else self.manifest.providers[name]

    def other_providers(self, arm: str) -> dict[str, Provider]:
        """By model, the providers that the arm's actor has beside its own."""
        named = self.actors[arm].other_providers or {}
        return {model: self.manifest.providers[name] for model, name in named.items()}

    def prices(self, arm: str) -> dict[str, Price]:
        """The prices of the models that the arm names."""
        prices = self.manifest.prices
        return {model: prices[model] for model in self.actors[arm].models if model in prices}

    def retry_seconds(self, arm: str) -> float:
        """How long the gateway may retry one of the arm's requests."""
        provider = self.provider(arm)
        return provider.retries_for(self.freeze.launches[arm].retry_seconds) if provider else 0

    def is_scripted(self, arm: str) -> bool:
        provider = self.provider(arm)
        return provider is not None and provider.script is not None

    def assignments(self, chain: Chain) -> list[Assignment]:
        """The chain's episodes in order, its arm's setup first."""
        if id(chain) not in self._assignments:
            self._assignments[id(chain)] = self._assigned(chain)
        return list(self._assignments[id(chain)])

    def _assigned(self, chain: Chain) -> list[Assignment]:
        criteria, first = self._criteria[chain.profile], self.tasks[chain.tasks[0]]
        setup = [(task, None) for task in self.manifest.setup_of(chain.arm, first)]
        history = first.history if self.manifest.arms[chain.arm].history == "sessions" else None
        told = [(task, (history, n)) for n, task in enumerate(self._told(first), 1)] if history else []
        return [
            *(
                Assignment(
                    f"{chain.id}/setup:{t.id}", chain, self._in(chain, t), criteria[SETUP], True, session
                )
                for t, session in (*setup, *told)
            ),
            *(
                Assignment(chain.episode_id(n), chain, self._in(chain, self.tasks[n]), criteria[n], False)
                for n in chain.tasks
            ),
        ]

    def before(self, assignment: Assignment) -> list[Assignment]:
        """The episodes of its chain whose work it starts from."""
        earlier = takewhile(lambda each: each.id != assignment.id, self.assignments(assignment.chain))
        return [each for each in earlier if not each.is_branch]

    def _in(self, chain: Chain, task: Task) -> Task:
        if (key := (chain.arm, id(task))) not in self._in_arms:
            self._in_arms.setdefault(key, (task, self.manifest.arms[chain.arm].lay_over(task)))
        return self._in_arms[key][1]

    def _told(self, first: Task) -> list[Task]:
        if first.id not in self._session_tasks:
            numbers = range(1, self.inputs.sessions[first.history or ""] + 1)
            self._session_tasks.setdefault(first.id, [session_task(first, number) for number in numbers])
        return self._session_tasks[first.id]

    def launch(self, arm: str, task: Task) -> Launch:
        """How the arm's actor is started in this task."""
        own = self.freeze.task_launches.get(launch_key(arm, task)) if task.mcp else None
        return own or self.freeze.launches[arm]

    def step_files(self, task: Task, step: int) -> Digest:
        return folder_of(self.inputs.folders, task.steps[step].files)

    def of_steps(self, assignment: Assignment) -> list[Digest | None]:
        """The prompt files and the folders of the task's steps."""
        steps = range(len(assignment.task.steps))
        return [
            d
            for n in steps
            for d in (self.prompts.file_of(assignment, n), self.step_files(assignment.task, n))
        ]

    def services(self, task: Task) -> list[tuple[ServiceStart, Prepared]]:
        """The task's services, each with its image and files."""
        return [(each, self.prepared[each.key]) for each in service_starts(self.manifest, task)]

    def starting_workspace(
        self, writer: ObjectWriter, assignment: Assignment, previous: Digest | None
    ) -> Digest:
        """The snapshot that an episode starts from.

        `previous` is what the chain's earlier episode left, if there was one.
        """
        layers, task = self.layers(assignment), assignment.task
        if previous is None:
            workspace = first_workspace(
                writer, shared_layers(writer, *self.prepared_workspace(task), layers), layers
            )
        else:
            if isinstance(task.files, GitFiles):
                layers = layers._replace(task=trees.without(writer, layers.task, [".git"]))
            # The first task lies under the arm's files after a setup too, or having one would be a confound.
            is_first = assignment.is_branch or (
                not assignment.is_setup and task.id == assignment.chain.tasks[0]
            )
            workspace = next_workspace(writer, previous, layers, under_arm=is_first)
        if (git := self.repositories.folders.get(assignment.start)) is None:
            return workspace
        return trees.with_entries(writer, workspace, {".git": trees.Entry("", "folder", 0o755, git)})

    def arm_paths(self, writer: ObjectWriter, assignment: Assignment) -> list[str]:
        """The workspace's files that the arm brought."""
        layers = self.layers(assignment)
        return files_in(
            writer, moved(writer, trees.overlay(writer, [layers.arm, layers.task_arm]), layers.moves)
        )

    def home_paths(self, arm: str) -> list[str]:
        home = self.actors[arm].home
        return files_in(self.objects, self.freeze.launches[arm].home) if home else []

    def layers(self, assignment: Assignment) -> Layers:
        profile, arm, task = assignment.chain.profile, assignment.chain.arm, assignment.task
        if (key := (profile, arm, id(task))) not in self._layers:
            plain, rendered = self.inputs.folders, self.contents.rendered[profile].folders
            self._layers[key] = task, layers_of(self.manifest, plain, rendered, profile, arm, task)
        return self._layers[key][1]

    def hidden(self, check: Check) -> list[Digest]:
        """The snapshot of a check's hidden files, as a list of one or none."""
        return [self.inputs.hidden[check.files]] if check.files else []

    def task_of(self, chain: Chain, episode: str) -> Task:
        return next(each.task for each in self.assignments(chain) if each.id == episode)

    def environment(self, task: Task) -> Environment:
        return environment_of(self.manifest, task)

    def check_network(self, task: Task, check: Check) -> tuple[str, ...] | None:
        return self.environment(task).network if check.network is None else check.network

    def _environment_key(self, task: Task) -> str | None:
        if id(task) not in self._environment_keys:
            self._environment_keys[id(task)] = task, environment_key(self.manifest, task)
        return self._environment_keys[id(task)][1]

    def prepared_workspace(self, task: Task) -> PreparedWorkspace:
        if key := self._environment_key(task):
            return PreparedWorkspace(
                self.prepared[key].snapshot, prepared_files(self.manifest, task) is not None
            )
        return PreparedWorkspace(folder_of(self.inputs.folders, self.manifest.files), False)

    def account(self, task: Task) -> Account | None:
        """The user and HOME of the task's image, if it has its own."""
        key = self._environment_key(task)
        return self.prepared[key].account if key else None

    def prepared_home(self, task: Task) -> Digest:
        """What the task's image and `prepare` left in HOME."""
        key = self._environment_key(task)
        return (key and self.prepared[key].home) or trees.EMPTY

    def starting_home(self, writer: ObjectWriter, arm: str, task: Task) -> Digest:
        """The HOME that an episode starts from, unless its arm keeps that of the one before."""
        layers = [self.prepared_home(task), self.freeze.launches[arm].home]
        return layers[1] if layers[0] == trees.EMPTY else trees.overlay(writer, layers)

    def authored(self, task: Task) -> list[Digest]:
        """The study's own files among those of the task's prepared workspace."""
        sources = (self.manifest.files, prepared_files(self.manifest, task))
        return [folder_of(self.inputs.folders, files) for files in sources if files]

    def image(self, task: Task) -> ImagePin:
        key = self._environment_key(task)
        return self.prepared[key].image if key else self.freeze.image

    def environments(self) -> Iterator[tuple[Environment, ImagePin]]:
        """That of each task and each service, with its image."""
        for _, task in self.manifest.every_task_in_arms():
            yield self.environment(task), self.image(task)
            yield from ((each.environment, prepared.image) for each, prepared in self.services(task))

    def images(self) -> list[ImagePin]:
        """The base image, which gives the init, and every image that a call or a check runs in."""
        pins = [self.freeze.image, *(each.image for each in self.prepared.values())]
        return list({pin.id: pin for pin in reversed(pins)}.values())[::-1]

    def is_private(self, chain: Chain) -> bool:
        """Whether something that the chain was given is withheld."""
        if not self.withheld.intersection(self.commitments):
            return False
        given = [self.freeze.repositories, self.freeze.launches[chain.arm].home]
        for each in self.assignments(chain):
            given += [
                self.prompts.file_of(each),
                self.prepared_workspace(each.task)[0],
                self.prepared_home(each.task),
            ]
            given += [*self.layers(each).folders, *self.of_steps(each), *self.prompts.history(each)]
            given += [prepared.snapshot for _, prepared in self.services(each.task)]
        return any(digest == WITHHELD or digest in self.withheld for digest in given)

    def blobs(self) -> Iterator[Digest]:
        """The frozen objects that are not snapshots, less those that are withheld."""
        return filter(self._is_held, self._blobs())

    def snapshots(self) -> Iterator[Digest]:
        """The frozen snapshots, less those that are withheld."""
        return filter(self._is_held, self._snapshots())

    def _is_held(self, digest: Digest) -> bool:
        homes = (launch.home for launch in self.freeze.launches.values())
        private = (*self.commitments, self.freeze.repositories, *homes)
        return digest != WITHHELD and not (self.commitments and digest in self.withheld and digest in private)

    def _blobs(self) -> Iterator[Digest]:
        yield from self.freeze.diagnostics.values()
        if self.manifest.amends:
            yield self.manifest.amends.freeze
        yield from (self.digest, *self.openings, *self.inputs.files.values())
        yield from filter(None, [self.freeze.repositories])
        yield from (log for each in self.prepared.values() for log in (each.stdout, each.stderr) if log)
        for rendered in self.contents.rendered.values():
            yield from (digest for by_task in rendered.prompts.values() for digest in by_task.values())

    def _snapshots(self) -> Iterator[Digest]:
        yield from (*self.inputs.folders.values(), *self.inputs.hidden.values())
        for rendered in self.contents.rendered.values():
            yield from rendered.folders.values()
        yield from (tree for each in self.prepared.values() for tree in (each.snapshot, each.home) if tree)
        yield from self.repositories.folders.values()
        yield from (launch.home for launch in self.freeze.launches.values())

    def _open(self, path: str, digest: Digest) -> Digest:
        if path not in self.manifest.private:
            return digest
        self.commitments.append(digest)
        return self._opened(digest, path)

    def _open_prepared(self, prepared: Prepared) -> Prepared:
        if not self.manifest.private:
            return prepared
        return prepared.replacing(lambda digest: self._opened(digest, "an environment"))

    def _opened(self, commitment: Digest, subject: str) -> Digest:
        if commitment in self.withheld:
            return WITHHELD
        self.openings.append(commitment)
        return decode(Opening, self.objects.read(commitment), f"The commitment to {subject}").digest

    def _open_repositories(self) -> Repositories:
        if self.freeze.repositories is None or self.freeze.repositories in self.withheld:
            return Repositories(salt="", untracked={}, folders={})
        return decode(
            Repositories, self.objects.read(self.freeze.repositories), "The list of starting commits"
        )

    def _require_whole(self) -> None:
        """A freeze may come from a stranger, so each name in it is looked up before any is relied on."""
        try:
            self.inputs.files[self.freeze.manifest_file]
            for arm in self.manifest.arms:
                self.freeze.launches[arm]
                for provider in (self.provider(arm), *self.other_providers(arm).values()):
                    if provider and provider.script:
                        self.inputs.files[provider.script]
            for chain in self.chains:
                self.actors[chain.arm]
                for assignment in self.assignments(chain):
                    self._look_up(assignment)
        except KeyError as name:
            raise EvidenceError(f"The freeze {self.digest} names {name}, but does not hold it.") from None

    def _look_up(self, assignment: Assignment) -> None:
        self.layers(assignment)
        self.prompts.file_of(assignment)
        self.prepared_workspace(assignment.task)
        self.of_steps(assignment)
        self.prompts.history(assignment)
        self.services(assignment.task)
        for check in assignment.task.checks:
            self.hidden(check)
        for topic, words in self.manifest.user.criteria.items() if self.manifest.user else ():
            words[assignment.criteria[topic]]
