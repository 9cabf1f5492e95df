"""The keys of study.yaml. Rules that span several keys are in `rules`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, JsonValue, StringConstraints

from sealrun.records import Digest, Record
from sealrun.study.analysis import Amends, Analysis
from sealrun.study.clis import foreign_keys
from sealrun.study.rubrics import Audit, Panel
from sealrun.study.values import Command, Count, Money, Name, Seconds, StudyPath, Text


class Source(Record):
    """Where to get a CLI's build, in place of its makers' package at that version."""

    # Exactly one of these three. `package` is NAME==VERSION on the package index.
    package: Text | None = None
    url: Text | None = None
    file: StudyPath | None = None
    sha256: Annotated[str, StringConstraints(pattern=r"^(sha256:)?[0-9a-fA-F]{64}$")]
    # The executable's path in the archive, if it is not where the makers' package has it.
    binary: Text | None = None

    @property
    def digest(self) -> Digest:
        return f"sha256:{self.sha256.removeprefix('sha256:').lower()}"


class McpServer(Record):
    """A server that the CLI starts in its own container, and speaks to over stdio."""

    command: Command
    env: dict[Text, str] = Field(default={})


class Actor(Record):
    """Every key is optional here, since an arm's keys complete the study's."""

    cli: Name | None = None
    version: Text | None = None
    model: Text | None = None
    effort: Text | None = None
    provider: Name | None = None
    command: Command | None = None
    source: Source | None = None
    # Further words for the CLI's command line, and keys of its own configuration.
    args: tuple[str, ...] | None = None
    settings: dict[Text, JsonValue] | None = None
    mcp: dict[Name, McpServer] | None = None
    web_search: bool | None = None
    env: dict[Text, str] | None = None
    # A folder that is laid in HOME.
    home: StudyPath | None = None
    # Paths of the study's files that this CLI reads somewhere else.
    relocate: dict[Text, Text] | None = None


class Provider(Record):
    base_url: Text | None = None
    key_env: Text | None = None
    script: StudyPath | None = None
    # How long the provider may stay silent before the exchange counts as cut.
    silence_seconds: Seconds = 300
    # The header that carries the key. By default it is the one that the request's format uses.
    key_header: Text | None = None
    headers: dict[Text, str] = Field(default={})
    query: dict[Text, str] = Field(default={})


class GitFiles(Record):
    git: StudyPath
    ref: Text = "HEAD"
    # Whether the starting commit keeps the ref's history as its ancestors.
    history: bool = False


Files = StudyPath | GitFiles


def files_key(files: Files) -> str:
    """What a folder is called among a study's inputs."""
    return files if isinstance(files, str) else f"git:{files.git}@{files.ref}" + "+history" * files.history


class Environment(Record):
    """Every key is optional, since a task's keys complete the study's."""

    image: Text | None = None
    dockerfile: StudyPath | None = None
    workdir: Text | None = None
    env: dict[Text, str] | None = None
    prepare: Command | None = None
    prepare_seconds: Seconds | None = None
    # Folders of the workspace that are stored once, and that every chain mounts read-only.
    dependencies: tuple[Text, ...] | None = None
    writable_root: bool | None = None
    root: bool | None = None


class Solution(Record):
    """Files that are laid over the starting workspace, then a command, then what the actor would say."""

    files: StudyPath | None = None
    run: Command | None = None
    response: str = ""


class TaskArm(Record):
    """What one arm adds in one task."""

    files: StudyPath | None = None
    remove: tuple[Text, ...] = ()
    # These run after the arm's own setup, and before this task.
    setup: tuple["Task", ...] = ()


class Check(Record):
    id: Name
    file: Text | None = None
    contains: Text | None = None
    lacks: Text | None = None
    response_contains: Text | None = None
    run: Command | None = None
    files: StudyPath | None = None
    seconds: Seconds | None = None
    # Whether the command prints a number, which becomes the measure `score:ID`.
    score: bool = False
    # Sent as a reply if the check fails and the budget allows.
    correction: Text | None = None


class Change(Record):
    """The user wants something else in this task."""

    criteria: Annotated[dict[Text, Text], Field(min_length=1)]
    # Whether it holds for the chain's later tasks too.
    lasting: bool = False
    # Empty for every profile.
    profiles: tuple[Name, ...] = ()


class Task(Record):
    id: Name
    prompt: Text | None = None
    prompt_file: StudyPath | None = None
    prompt_template: StudyPath | None = None
    files: Files | None = None
    environment: Environment = Environment()
    arms: dict[Name, TaskArm] = Field(default={})
    solution: Solution | None = None
    checks: tuple[Check, ...] = ()
    cluster: Name | None = None
    # Says that a later review judges the task, so that it needs no check.
    judged_by: Literal["review"] | None = None
    changes: tuple[Change, ...] = ()
    # False keeps the study's scripted user out of this task.
    user: bool = True


TaskArm.model_rebuild()


class Arm(Record):
    actor: Actor = Actor()
    files: StudyPath | None = None
    remove: tuple[Text, ...] = ()
    setup: tuple[Task, ...] = ()


class Profile(Record):
    vars: dict[str, JsonValue] = Field(default={})
    files: StudyPath | None = None
    criteria: dict[Text, Text] = Field(default={})


class Prior(Record):
    """A conversation from before the study, in which each profile gave its values for these topics."""

    topics: Annotated[tuple[Text, ...], Field(min_length=1)]
    replies: Annotated[int, Field(ge=0)] = 1


class User(Record):
    # By topic, each allowed value with the user's words for it.
    criteria: Annotated[dict[Text, Annotated[dict[Text, Text], Field(min_length=1)]], Field(min_length=1)]
    submit_fields: tuple[Text, ...] = ()
    closing: Text | None = None
    prior: Prior | None = None


class Payback(Record):
    # What setting up an arm is assumed to cost, in replies for each chain.
    setup_replies: tuple[Annotated[int, Field(ge=0)], ...] = ()


class Retries(Record):
    # Further attempts at a call that ended in a provider's fault.
    attempts: Annotated[int, Field(ge=0, le=100)] = 0
    # The first wait. It doubles with each attempt, and a longer Retry-After wins.
    backoff_seconds: Annotated[float, Field(ge=0, le=86400)] = 5
    max_wait_seconds: Seconds = 600


class Price(Record):
    """For a million tokens."""

    input: Money
    output: Money
    cached_input: Money | None = None
    cache_write_input: Money | None = None


class Budget(Record):
    """For the whole run, every attempt included."""

    requests: Count | None = None
    tokens: Count | None = None
    seconds: Annotated[float, Field(gt=0)] | None = None
    cost: Annotated[float, Field(gt=0)] | None = None


class DeclaredUsage(Record):
    input: Annotated[int, Field(ge=0)] | None = None
    output: Annotated[int, Field(ge=0)] | None = None


class Diagnostic(Record):
    """Calls that were made before the freeze: a run in the store, or the author's own figures."""

    note: Text
    run: Text | None = None
    calls: Count | None = None
    usage: DeclaredUsage | None = None


class Schedule(Record):
    seed: int = 1
    # Orders the arms within each block. By default `seed` does that too.
    arm_seed: int | None = None
    # The most blocks in progress at once.
    tasks_at_once: Count | None = None
    concurrency: Annotated[int, Field(gt=0, le=256)] = 2


class Limits(Record):
    call_seconds: Seconds = 600
    check_seconds: Seconds = 600
    memory_mb: Annotated[int, Field(ge=32)] = 4096
    processes: Annotated[int, Field(ge=16)] = 1024
    # For each of stdout and stderr.
    output_mb: Count = 1024
    # For each of the workspace and HOME.
    workspace_mb: Count = 20480
    workspace_files: Count = 1_000_000
    call_requests: Count = 1000
    call_tokens: Count | None = None
    call_cost: Annotated[float, Field(gt=0)] | None = None
    # For each episode.
    replies: Annotated[int, Field(ge=0, le=1000)] = 3
    calls: Annotated[int, Field(gt=0, le=1000)] = 4


class Manifest(Record):
    format: Literal[1]
    name: Name
    question: Text | None = None
    actor: Actor = Actor()
    providers: dict[Name, Provider] = Field(default={})
    files: Files | None = None
    environment: Environment = Environment()
    arms: Annotated[dict[Name, Arm], Field(min_length=1)]
    baseline: Name | None = None
    profiles: dict[Name, Profile] = Field(default={"default": Profile()}, min_length=1)
    chain: bool = False
    keep_home: bool = False
    # Whether each CLI is tried on a scripted model before the first call to a live one.
    canary: bool = True
    user: User | None = None
    payback: Payback = Payback()
    tasks: Annotated[tuple[Task, ...], Field(min_length=1)]
    repetitions: Count = 1
    schedule: Schedule = Schedule()
    limits: Limits = Limits()
    retries: Retries = Retries()
    budget: Budget = Budget()
    review: Panel = Panel()
    audit: Audit = Audit()
    diagnostics: tuple[Diagnostic, ...] = ()
    analysis: Analysis = Analysis()
    # The author's declarations, for the registration.
    prior_exposure: tuple[Text, ...] = ()
    limitations: tuple[Text, ...] = ()
    amends: Amends | None = None
    # By model.
    prices: dict[Text, Price] = Field(default={})
    currency: Text = "USD"
    # Files and folders of the study that the freeze names only by salted commitment.
    private: tuple[StudyPath, ...] = ()

    @property
    def baseline_arm(self) -> str:
        return self.baseline or next(iter(self.arms))

    def every_task(self) -> Iterator[tuple[tuple[str | int, ...], Task]]:
        """Setup tasks too, each with its place in the manifest."""
        yield from ((("tasks", number), task) for number, task in enumerate(self.tasks))
        for index, task in enumerate(self.tasks):
            for name, own in task.arms.items():
                yield from (
                    (("tasks", index, "arms", name, "setup", n), each) for n, each in enumerate(own.setup)
                )
        for name, arm in self.arms.items():
            yield from ((("arms", name, "setup", number), task) for number, task in enumerate(arm.setup))

    def setup_of(self, arm: str, task: Task) -> tuple[Task, ...]:
        """What runs before `task` in a chain that starts with it."""
        return self.arms[arm].setup + task.arms.get(arm, TaskArm()).setup

    def most_calls(self, task: Task) -> int:
        answers = (self.user and task.user) or any(check.correction for check in task.checks)
        calls = min(self.limits.calls, self.limits.replies + 1) if answers else 1
        return calls * (1 + self.retries.attempts)

    def actor_of(self, arm: str) -> Actor:
        """The arm's keys over the study's, less those that were meant for another `cli`."""
        actor = self.actor.model_copy(update={key: v for key, v in self.arms[arm].actor if v is not None})
        # One CLI's settings mean nothing to another.
        if self.actor.settings and actor.settings is not None and self.actor.cli in (None, actor.cli):
            actor = actor.model_copy(update={"settings": self.actor.settings | actor.settings})
        return actor.model_copy(update=dict.fromkeys(foreign_keys(actor.cli) if actor.cli else ()))


def is_setup(place: tuple[str | int, ...]) -> bool:
    """For a place that `Manifest.every_task` gives."""
    return place[-2] == "setup"
