"""The keys of study.yaml, each with the line that editors show, and the check of every section's rules."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sealrun.base.records import Record, added
from sealrun.study.actor_kinds import kind_or_default
from sealrun.study.file_checks.removals import check_arm_files
from sealrun.study.manifest.actor import Actor, check_actors
from sealrun.study.manifest.analysis import Amends, Analysis, Diagnostic, check_analysis
from sealrun.study.manifest.arms import Arm, Payback, Profile
from sealrun.study.manifest.baselines import check_baselines
from sealrun.study.manifest.common_rules import check_distinct
from sealrun.study.manifest.environment.environment import (
    Environment,
    Files,
    check_environments,
    environment_of,
)
from sealrun.study.manifest.factors import Factor
from sealrun.study.manifest.limits import Limits, Retries, Schedule, check_limits
from sealrun.study.manifest.providers.prices import Budget, Price, check_prices
from sealrun.study.manifest.providers.provider import WrittenProvider, check_provider
from sealrun.study.manifest.reviews import Audit, Panel, check_panel
from sealrun.study.manifest.tasks.histories import check_histories
from sealrun.study.manifest.tasks.task import Task, arms_meeting, check_tasks
from sealrun.study.manifest.user import User, check_criteria
from sealrun.study.manifest.values import Count, Name, StudyPath, Text
from sealrun.study.reading.document import Document

MAX_EPISODES = 100_000


class Manifest(Record):
    """A study: the actor, the arms that are compared, the tasks, and how the results are judged."""

    format: Literal[1]
    """The version of the manifest's format."""
    name: Name
    """Identifies the study within a store."""
    question: Text | None = None
    """What the study asks."""
    actor: Actor = Actor()
    """The program under test. An arm may replace any of its keys."""
    providers: dict[Name, WrittenProvider] = Field(default={})
    """Model providers, by name. Each has its keys, or is one word such as openai."""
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
    """The primary measure, the clusters, a decision rule and early stopping."""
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
    factors: dict[Name, Factor] = added({})
    """In place of `arms`: the parts of a treatment, by name. `sections: FILE` gives one for each section."""
    opposites: bool = added(False)
    """Whether a fraction of the factors' mixes also gets each arm's opposite."""
    check_after: tuple[Literal["timeout", "actor_exit", "out_of_memory", "limit"], ...] = added(())
    """Endings of a call after which its checks still run, and decide. By default each is a failure."""
    leave_out: dict[Name, Text] = added({})
    """Tasks that are not run, each with the reason, which the report repeats."""
    session_prompt: Text | None = added(None)
    """Words that come before each session of a task's `history`, such as a request to remember it."""

    @property
    def baseline_arm(self) -> str:
        """The study's baseline, or with groups the first group's. To compare arms, use `baselines`."""
        return next(iter(self.own_baselines.values()), None) or self.baseline or next(iter(self.arms))

    @property
    def own_baselines(self) -> dict[str, str]:
        """By arm, the baseline that it names. Empty unless the arms come in groups."""
        # A bundle's manifest may never have met the rules.
        named = ((name, arm.baseline) for name, arm in self.arms.items())
        return {name: base for name, base in named if base and base != name and base in self.arms}

    @property
    def baselines(self) -> dict[str, str]:
        """Each arm that is compared with a baseline, with that baseline."""
        if own := self.own_baselines:
            return own
        base = self.baseline or next(iter(self.arms), "")
        return {arm: base for arm in self.arms if arm != base}

    def baseline_of(self, arm: str) -> str:
        """The baseline of the arm's group. That of a baseline is itself."""
        return self.baselines.get(arm, arm)

    def group_of(self, arm: str) -> list[str]:
        """The arm's baseline, and every arm that is compared with that."""
        baselines = self.baselines
        return [each for each in self.arms if baselines.get(each, each) == baselines.get(arm, arm)]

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

    def every_task_in_arms(self) -> Iterator[tuple[tuple[str | int, ...], Task]]:
        """The same, with each task once for every environment that an arm lays over it."""
        for place, task in self.every_task():
            arms = (self.arms[name] for name in arms_meeting(self, place) if name in self.arms)
            ways = {id(each): each for each in [arm.lay_over(task) for arm in arms] or [task]}
            yield from ((place, each) for each in ways.values())

    def setup_of(self, arm: str, task: Task) -> tuple[Task, ...]:
        """What runs before `task` in a chain that starts with it."""
        return self.arms[arm].setup + (task.arms[arm].setup if arm in task.arms else ())

    def limits_of(self, task: Task, number: int = 1) -> Limits:
        """The limits of the task's call with this number, and of its checks."""
        own = {key: value for key, value in vars(task.limits).items() if value is not None}
        if task.steps and (seconds := task.steps[number - 1].call_seconds):
            own["call_seconds"] = seconds
        return self.limits.model_copy(update=own) if own else self.limits

    def widest_limits(self) -> Limits:
        """The study's, with the longest time that any of its calls has."""
        calls = ((task, n + 1) for _, task in self.every_task() for n in range(len(task.steps) or 1))
        longest = max(
            (self.limits_of(*each).call_seconds for each in calls), default=self.limits.call_seconds
        )
        return self.limits.model_copy(update={"call_seconds": longest})

    def hosts(self) -> list[str]:
        """Every entry of its `networks`."""
        return sorted({entry for entries in self.networks() for entry in entries})

    def networks(self) -> set[tuple[str, ...]]:
        """Every value of `network` that some call, check or service has."""
        lists = []
        for _, task in self.every_task_in_arms():
            environment = environment_of(self, task)
            lists += [environment.network, *(check.network for check in task.checks)]
            lists += [service.network for service in (environment.services or {}).values()]
        return {entries for entries in lists if entries is not None}

    def most_calls(self, task: Task) -> int:
        if task.steps:
            return len(task.steps) + self.retries.attempts
        answers = (self.user and task.user) or any(check.correction for check in task.checks)
        calls = min(self.limits.calls, self.limits.replies + 1) if answers else 1
        return calls * (1 + self.retries.attempts)

    def keeps_home(self, arm: str) -> bool:
        """Whether the arm's episodes share HOME along a chain."""
        own = self.arms[arm].keep_home
        return self.keep_home if own is None else own

    def actor_of(self, arm: str) -> Actor:
        """The arm's keys over the study's, less those that were meant for another `cli`."""
        actor = self.actor.model_copy(update={key: v for key, v in self.arms[arm].actor if v is not None})
        # One CLI's settings mean nothing to another.
        if self.actor.settings and actor.settings is not None and self.actor.cli in (None, actor.cli):
            actor = actor.model_copy(update={"settings": self.actor.settings | actor.settings})
        return actor.model_copy(
            update=dict.fromkeys(kind_or_default(actor.cli).foreign_keys if actor.cli else ())
        )


def check_rules(manifest: Manifest, document: Document) -> None:
    """Add to `document` every problem and warning that needs no file but the manifest."""
    _check_size(manifest, document)
    check_distinct(document, "arm", ((("arms", name), name) for name in manifest.arms))
    check_distinct(document, "profile", ((("profiles", name), name) for name in manifest.profiles))
    check_baselines(manifest, document)
    check_actors(manifest, document)
    check_environments(manifest, document)
    for name, provider in manifest.providers.items():
        check_provider(provider, document, ("providers", name))
    check_tasks(manifest, document)
    check_histories(manifest, document)
    for number, diagnostic in enumerate(manifest.diagnostics):
        if diagnostic.run and (diagnostic.calls or diagnostic.usage):
            document.report(("diagnostics", number), "a run's figures come from the store. Give `run` alone.")
    check_criteria(manifest, document)
    check_arm_files(manifest, document)
    check_limits(manifest.limits, document)
    check_prices(manifest, document)
    check_analysis(manifest, document)
    for kind, panel in (("review", manifest.review), ("audit", manifest.audit)):
        check_panel(kind, panel, manifest, manifest.providers, manifest.prices, document)
    if manifest.payback.setup_replies and not (manifest.chain and len(manifest.arms) > 1):
        document.report(
            ("payback",), "`payback` needs `chain: true` and a second arm. Add them, or remove it."
        )


def _check_size(manifest: Manifest, document: Document) -> None:
    chains = 1 if manifest.chain else len(manifest.tasks)
    episodes = sum(len(manifest.tasks) + chains * len(arm.setup) for arm in manifest.arms.values())
    episodes += sum(len(own.setup) for task in manifest.tasks for own in task.arms.values())
    planned = len(manifest.profiles) * manifest.repetitions * episodes
    if planned > MAX_EPISODES:
        message = f"the study plans {planned:,} episodes, over the limit of {MAX_EPISODES:,}."
        document.report(("repetitions",), f"{message} Lower `repetitions`, or split the study.")
