"""The keys of study.yaml, each with the line that editors show. Rules that span keys are in `rules`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, JsonValue, StringConstraints

from sealrun.base.records import Digest, Record, added
from sealrun.study.clis import foreign_keys
from sealrun.study.manifest.analysis import Amends, Analysis
from sealrun.study.manifest.reviews import Audit, Panel
from sealrun.study.manifest.values import Command, Count, Money, Name, Seconds, StudyPath, Text

# The default of `retry_seconds` for agent CLIs and reviewers. It is written into each new freeze.
RETRY_SECONDS = 600


class Source(Record):
    package: Text | None = None
    """NAME==VERSION on the package index. Give exactly one of `package`, `url` and `file`."""
    url: Text | None = None
    """An http or https address of the build."""
    file: StudyPath | None = None
    """A local file that holds the build."""
    sha256: Annotated[str, StringConstraints(pattern=r"^(sha256:)?[0-9a-fA-F]{64}$")]
    """The SHA-256 that the file must have."""
    binary: Text | None = None
    """The executable's path in the archive, if it is not where the makers' package has it."""

    @property
    def digest(self) -> Digest:
        return f"sha256:{self.sha256.removeprefix('sha256:').lower()}"


class McpServer(Record):
    """A server that the CLI starts in its own container, and speaks to over stdio."""

    command: Command
    """The words that start the server."""
    env: dict[Text, str] = Field(default={})
    """The server's variables. They are frozen in the bundle, so they must hold no secret."""


class Actor(Record):
    """Every key is optional here, since an arm's keys complete the study's."""

    cli: Name | None = None
    """The kind of actor. With `command`, it is any program."""
    version: Text | None = None
    """The CLI's exact version, with all three parts, such as 0.162.0."""
    model: Text | None = None
    """The model that the actor asks for."""
    effort: Text | None = None
    """The reasoning effort, in the CLI's own words."""
    provider: Name | None = None
    """The name of one of `providers`."""
    command: Command | None = None
    """For `cli: command`, a list of words that is run with no shell. The prompt is its stdin."""
    source: Source | None = None
    """Another build of the CLI, in place of its makers' package."""
    args: tuple[str, ...] | None = None
    """Further words for the CLI's command line."""
    settings: dict[Text, JsonValue] | None = None
    """Keys of the CLI's own configuration, over those that sealrun sets."""
    mcp: dict[Name, McpServer] | None = None
    """Local MCP servers, by name."""
    web_search: bool | None = None
    """Whether the provider's own web search is allowed."""
    env: dict[Text, str] | None = None
    """The actor's variables. They are frozen in the bundle, so they must hold no secret."""
    home: StudyPath | None = None
    """A folder that is laid in HOME."""
    relocate: dict[Text, Text] | None = None
    """Moves the study's files to where this CLI reads them, as old path: new path."""
    other_models: tuple[Text, ...] | None = added(None)
    """Further models that the actor may ask for, as its sub-agents do. Any other is refused."""

    @property
    def models(self) -> tuple[str, ...]:
        """Every model that the actor may ask for. With none named, it may ask for any."""
        return (self.model, *(self.other_models or ())) if self.model else ()


class Provider(Record):
    base_url: Text | None = None
    """An address that ends with the API's version, such as https://api.openai.com/v1."""
    key_env: Text | None = None
    """The name of the variable that holds the key. Never the key itself."""
    script: StudyPath | None = None
    """A file of rules that plays the model, in place of `base_url`."""
    silence_seconds: Seconds = 300
    """How long the provider may send nothing, or only keep-alives, before the exchange counts as cut."""
    key_header: Text | None = None
    """The header that carries the key. By default it is the one that the request's format uses."""
    headers: dict[Text, str] = Field(default={})
    """Headers that are added to each request. They must hold no secret."""
    query: dict[Text, str] = Field(default={})
    """Parameters that are added to each request's address. They must hold no secret."""
    retry_seconds: Annotated[float, Field(ge=0, le=86400)] | None = added(None)
    """How long the gateway retries a request. By default 600 for agent CLIs and reviewers, else 0."""

    def retries_for(self, default: float) -> float:
        """The seconds for retries. A script would only give the same answer again, so it has no default."""
        if self.retry_seconds is not None:
            return self.retry_seconds
        return 0 if self.script else default


class GitFiles(Record):
    git: StudyPath
    """The folder of a local clone."""
    ref: Text = "HEAD"
    """The branch, tag or commit whose files are taken."""
    history: bool = False
    """Whether the starting commit keeps the ref's history as its ancestors."""


Files = StudyPath | GitFiles


def files_key(files: Files) -> str:
    """What a folder is called among a study's inputs."""
    return files if isinstance(files, str) else f"git:{files.git}@{files.ref}" + "+history" * files.history


class Environment(Record):
    """Every key is optional, since a task's keys complete the study's."""

    image: Text | None = None
    """The image that calls and checks run in. By default it is the base image."""
    dockerfile: StudyPath | None = None
    """Built at the freeze, in place of `image`. Its folder is the context."""
    workdir: Text | None = None
    """Where the workspace is mounted, by default /workspace. It starts from what the image has there."""
    env: dict[Text, str] | None = None
    """Variables for calls, checks and `prepare`."""
    prepare: Command | None = None
    """A command that runs once, at the freeze, with network. Its result is frozen."""
    prepare_seconds: Seconds | None = None
    """The time limit of `prepare`, by default 1800."""
    dependencies: tuple[Text, ...] | None = None
    """Folders of the workspace that are stored once, and that every chain mounts read-only."""
    writable_root: bool | None = None
    """Whether the image's files can be changed, until the call ends."""
    root: bool | None = None
    """Whether the actor, the checks and `prepare` run as root."""


class Solution(Record):
    files: StudyPath | None = None
    """A folder that is laid over the starting workspace."""
    run: Command | None = None
    """A command that is run in the workspace after that."""
    response: str = ""
    """What the actor would say."""


class TaskArm(Record):
    """What one arm adds in one task."""

    files: StudyPath | None = None
    """A folder that this arm adds in this task."""
    remove: tuple[Text, ...] = ()
    """Paths that this arm removes in this task."""
    setup: tuple["Task", ...] = ()
    """Tasks that run after the arm's own setup, and before this task."""


class Check(Record):
    id: Name
    """The check's name. Beside it, give exactly one of `file`, `response_contains` and `run`."""
    file: Text | None = None
    """Passes if this path is a regular file in the workspace after the call."""
    contains: Text | None = None
    """With `file`: text that the file must have."""
    lacks: Text | None = None
    """With `file`: text that the file must not have."""
    response_contains: Text | None = None
    """Passes if the actor's response has this text."""
    run: Command | None = None
    """Passes if this list of words exits 0, in its own container on a copy of the workspace."""
    files: StudyPath | None = None
    """With `run`: a folder of hidden files, which overwrite the copy's. The actor never sees them."""
    seconds: Seconds | None = None
    """With `run`: a time limit in place of `limits.check_seconds`."""
    score: bool = False
    """Whether the command prints a number, which becomes the measure `score:ID`."""
    correction: Text | None = None
    """Sent as a reply if the check fails and the limits allow one."""


class Change(Record):
    """The user wants something else in this task."""

    criteria: Annotated[dict[Text, Text], Field(min_length=1)]
    """The new value of each topic that changes."""
    lasting: bool = False
    """Whether it holds for the chain's later tasks too."""
    profiles: tuple[Name, ...] = ()
    """The profiles that change their minds. By default, all do."""


class Task(Record):
    id: Name
    """The task's name. Beside it, give exactly one of `prompt`, `prompt_file` and `prompt_template`."""
    prompt: Text | None = None
    """The prompt, as literal text."""
    prompt_file: StudyPath | None = None
    """A file that is sent as the prompt, byte for byte."""
    prompt_template: StudyPath | None = None
    """A Jinja template of the prompt, rendered for each profile."""
    files: Files | None = None
    """A folder, or a git commit, that is laid in the workspace before the task's first call."""
    environment: Environment = Environment()
    """Keys that replace those of the study's `environment`."""
    arms: dict[Name, TaskArm] = Field(default={})
    """By arm, what it adds or removes in this task alone."""
    solution: Solution | None = None
    """A reference solution, which `sealrun validate` tries against the checks."""
    checks: tuple[Check, ...] = ()
    """The episode passes when all of these do."""
    cluster: Name | None = None
    """A name shared by tasks that are not independent of each other."""
    judged_by: Literal["review"] | None = None
    """Says that a later review judges the task, so that it needs no check."""
    changes: tuple[Change, ...] = ()
    """What the scripted user wants differently in this task."""
    user: bool = True
    """False keeps the study's scripted user out of this task."""


TaskArm.model_rebuild()


class Arm(Record):
    actor: Actor = Actor()
    """Keys that replace those of the study's `actor`."""
    files: StudyPath | None = None
    """A folder that is laid over the workspace, such as one that holds an AGENTS.md."""
    remove: tuple[Text, ...] = ()
    """Paths that are taken out of the workspace before the arm's files are laid."""
    setup: tuple[Task, ...] = ()
    """Tasks that run at the start of each of the arm's chains, and are counted apart."""


class Profile(Record):
    vars: dict[str, JsonValue] = Field(default={})
    """Values for templates."""
    files: StudyPath | None = None
    """A folder that is laid over the study's files."""
    criteria: dict[Text, Text] = Field(default={})
    """The value that this profile wants for each topic of the scripted user."""


class Prior(Record):
    topics: Annotated[tuple[Text, ...], Field(min_length=1)]
    """The topics that were settled."""
    replies: Annotated[int, Field(ge=0)] = 1
    """How many replies that took."""


class User(Record):
    criteria: Annotated[dict[Text, Annotated[dict[Text, Text], Field(min_length=1)]], Field(min_length=1)]
    """By topic, each allowed value with the user's words for it."""
    submit_fields: tuple[Text, ...] = ()
    """What a submission must hold besides a value for each topic."""
    closing: Text | None = None
    """Words that end every answer and correction."""
    prior: Prior | None = None
    """A conversation from before the study, in which each profile gave some of its values."""


class Payback(Record):
    setup_replies: tuple[Annotated[int, Field(ge=0)], ...] = ()
    """What setting up an arm is assumed to cost, in replies for each chain."""


class Retries(Record):
    attempts: Annotated[int, Field(ge=0, le=100)] = 0
    """Further attempts at a call that ended in a provider's fault."""
    backoff_seconds: Annotated[float, Field(ge=0, le=86400)] = 5
    """The first wait. It doubles with each attempt, and a longer Retry-After wins."""
    max_wait_seconds: Seconds = 600
    """The longest wait before an attempt."""


class Rates(Record):
    input: Money
    """The price of a million input tokens."""
    output: Money
    """The price of a million output tokens."""
    cached_input: Money | None = None
    """The price of a million input tokens that are read from the provider's cache."""
    cache_write_input: Money | None = None
    """The price of a million input tokens that are written to the provider's cache."""


class Tier(Rates):
    above: Count
    """The rates apply to the whole of a request that has more input tokens than this."""


class Price(Rates):
    tiers: tuple[Tier, ...] = added(())
    """Other rates for long requests."""

    def rates_for(self, input_tokens: int) -> Rates:
        reached = [tier for tier in self.tiers if input_tokens > tier.above]
        return max(reached, key=lambda tier: tier.above) if reached else self


class Budget(Record):
    requests: Count | None = None
    """The most model requests in the run."""
    tokens: Count | None = None
    """The most tokens in the run."""
    seconds: Annotated[float, Field(gt=0)] | None = None
    """The most time that the run's calls may take, added up."""
    cost: Annotated[float, Field(gt=0)] | None = None
    """The most money for the run. It needs `prices`."""


class DeclaredUsage(Record):
    input: Annotated[int, Field(ge=0)] | None = None
    """Input tokens."""
    output: Annotated[int, Field(ge=0)] | None = None
    """Output tokens."""


class Diagnostic(Record):
    note: Text
    """What the calls were for."""
    run: Text | None = None
    """A sealed run in the store, which gives the figures."""
    calls: Count | None = None
    """In place of `run`: the author's own count of calls."""
    usage: DeclaredUsage | None = None
    """In place of `run`: the author's own count of tokens."""


class Schedule(Record):
    seed: int = 1
    """Decides the order of the blocks."""
    arm_seed: int | None = None
    """Orders the arms within each block. By default `seed` does that too."""
    tasks_at_once: Count | None = None
    """The most blocks in progress at once."""
    concurrency: Annotated[int, Field(gt=0, le=256)] = 2
    """The most chains in progress at once."""


class Limits(Record):
    call_seconds: Seconds = 600
    """The time limit of one call."""
    check_seconds: Seconds = 600
    """The time limit of one command check."""
    memory_mb: Annotated[int, Field(ge=32)] = 4096
    """The most memory for a container."""
    processes: Annotated[int, Field(ge=16)] = 1024
    """The most processes in a container."""
    output_mb: Count = 1024
    """The most bytes on each of stdout and stderr, in MiB."""
    workspace_mb: Count = 20480
    """The largest size of each of the workspace, HOME and the study's folders."""
    workspace_files: Count = 1_000_000
    """The most files in each of the workspace, HOME and the study's folders."""
    call_requests: Count = 1000
    """The most model requests in one call."""
    call_tokens: Count | None = None
    """The most tokens in one call."""
    call_cost: Annotated[float, Field(gt=0)] | None = None
    """The most money for one call. It needs `prices`."""
    replies: Annotated[int, Field(ge=0, le=1000)] = 3
    """The most replies to the actor in one episode."""
    calls: Annotated[int, Field(gt=0, le=1000)] = 4
    """The most calls in one episode."""


class Manifest(Record):
    format: Literal[1]
    """The version of the manifest's format."""
    name: Name
    """Identifies the study within a store."""
    question: Text | None = None
    """What the study asks."""
    actor: Actor = Actor()
    """The program under test. An arm may replace any of its keys."""
    providers: dict[Name, Provider] = Field(default={})
    """Model providers, by name."""
    files: Files | None = None
    """The folder, or the git commit, that every workspace starts from."""
    environment: Environment = Environment()
    """The image, working folder and preparation of every task."""
    arms: Annotated[dict[Name, Arm], Field(min_length=1)]
    """The conditions that are compared, by name."""
    baseline: Name | None = None
    """The arm that the others are compared with. By default it is the first."""
    profiles: dict[Name, Profile] = Field(default={"default": Profile()}, min_length=1)
    """Simulated users or settings that every arm meets, by name."""
    chain: bool = False
    """Whether the tasks share one workspace, in order."""
    keep_home: bool = False
    """Whether a chain's episodes share HOME too."""
    canary: bool = True
    """Whether each CLI is tried on a scripted model before the first call to a live one."""
    user: User | None = None
    """A scripted user, who answers the actor's questions and judges its submissions."""
    payback: Payback = Payback()
    """Assumed costs of setting up an arm, to set against the replies that it saves."""
    tasks: Annotated[tuple[Task, ...], Field(min_length=1)]
    """A list of tasks, or the path of a folder, a JSON Lines file or a CSV file of them."""
    repetitions: Count = 1
    """How often each profile, arm and task is run."""
    schedule: Schedule = Schedule()
    """The order of the chains, and how many run at once."""
    limits: Limits = Limits()
    """Limits on each call, check and episode."""
    retries: Retries = Retries()
    """Further attempts after a provider's fault."""
    budget: Budget = Budget()
    """Limits on the whole run, every attempt included."""
    review: Panel = Panel()
    """Rubrics and reviewers for the blinded review."""
    audit: Audit = Audit()
    """Rubrics, reviewers and rules for the audit, which is not blind."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """Calls that were made before the freeze. They are listed apart."""
    analysis: Analysis = Analysis()
    """The primary measure, the clusters and a decision rule."""
    prior_exposure: tuple[Text, ...] = ()
    """What the author had seen of the tasks or results before the freeze, for the registration."""
    limitations: tuple[Text, ...] = ()
    """What the study cannot show, for the registration."""
    amends: Amends | None = None
    """The earlier freeze that this one changes, and why."""
    prices: dict[Text, Price] = Field(default={})
    """By model, the prices of a million tokens."""
    currency: Text = "USD"
    """The unit of `prices` and of every cost."""
    private: tuple[StudyPath, ...] = ()
    """Files and folders of the study that the freeze names only by salted commitment."""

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
