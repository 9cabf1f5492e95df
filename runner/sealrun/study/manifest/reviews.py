"""The keys under `review` and `audit`."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from sealrun.base.records import Record
from sealrun.study.manifest.values import Count, Name, Text

Part = Literal["answer", "first_submission", "final_submission", "diff", "transcript"]


class Criterion(Record):
    question: Text
    """What the reviewer is asked."""
    scale: dict[Text, Text] | None = None
    """Each score with its written anchor. Without a scale, the verdict is pass or fail."""


class Rubric(Record):
    judges: Annotated[tuple[Part, ...], Field(min_length=1)]
    """The parts of an episode to judge. Each gets its own verdict on each criterion."""
    criteria: Annotated[dict[Name, Criterion], Field(min_length=1)]
    """The questions, by name."""
    instructions: Text | None = None
    """Further words for the reviewer."""
    context: tuple[Literal["prompt", "preferences"], ...] = ("prompt",)
    """What the reviewer is given besides: the task's prompt, and the user's words for what they want."""
    files: tuple[Text, ...] = ()
    """Files for the reviewer, from the task's workspace as every arm has it."""
    cite: bool = False
    """Whether verdicts cite sources: the `id` values in JSON among `files`, or else the files' names."""
    mask: tuple[Text, ...] = ()
    """Text that is hidden from the reviewer."""
    mask_leaks: bool = False
    """Whether all that the leak scan finds is hidden too."""
    arms: tuple[Name, ...] = ()
    """The arms whose episodes are judged. By default, all."""
    tasks: tuple[Name, ...] = ()
    """The tasks whose episodes are judged. By default, all."""


class Reviewer(Record):
    provider: Name
    """The name of one of `providers`."""
    model: Text
    """The model that judges."""
    format: Literal["chat", "responses", "messages"] = "chat"
    """The API that the provider speaks."""
    max_tokens: Count = 2500
    """The most tokens in one reply."""
    settings: dict[Text, JsonValue] = Field(default={})
    """Further fields of the request, such as `temperature`."""


class PanelBudget(Record):
    requests: Count | None = None
    """The most requests to reviewers."""
    tokens: Count | None = None
    """The most tokens for reviewers."""
    cost: Annotated[float, Field(gt=0)] | None = None
    """The most money for reviewers. It needs `prices`."""


class Panel(Record):
    rubrics: dict[Name, Rubric] = Field(default={})
    """What reviewers are shown and asked, by name."""
    reviewers: dict[Name, Reviewer] = Field(default={})
    """The models that judge, by name."""
    concurrency: Annotated[int, Field(gt=0, le=256)] = 4
    """The most requests to reviewers at once."""
    budget: PanelBudget = PanelBudget()
    """Limits on what the reviewers use."""


class Rules(Record):
    memory_files: tuple[Text, ...] = ()
    """Patterns of workspace paths, or of paths that start with ~/, that hold an agent's memory."""
    allowed_by: tuple[Text, ...] = ()
    """A prompt with any of these allows writes to memory until its chain ends. Default: `user.closing`."""
    hidden_files: tuple[Text, ...] = ()
    """Patterns of paths that hold answers, besides the names of the checks' hidden files."""


class Audit(Panel):
    rules: Rules = Rules()
    """What the audit looks for without a model."""
