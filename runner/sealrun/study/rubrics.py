"""The keys under `review` and `audit`."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from sealrun.records import Record
from sealrun.study.values import Count, Name, Text

Part = Literal["answer", "first_submission", "final_submission", "diff", "transcript"]


class Criterion(Record):
    question: Text
    # Each score with its written anchor. Without a scale, the verdict is pass or fail.
    scale: dict[Text, Text] | None = None


class Rubric(Record):
    judges: Annotated[tuple[Part, ...], Field(min_length=1)]
    criteria: Annotated[dict[Name, Criterion], Field(min_length=1)]
    instructions: Text | None = None
    # What the reviewer is given besides: the task's prompt, and the user's words for what they want.
    context: tuple[Literal["prompt", "preferences"], ...] = ("prompt",)
    # Files of the task's workspace as every arm has it.
    files: tuple[Text, ...] = ()
    # Whether verdicts cite sources: the `id` values in JSON among those files, or else the files' names.
    cite: bool = False
    # Text that is hidden from the reviewer, and whether all that the leak scan finds is too.
    mask: tuple[Text, ...] = ()
    mask_leaks: bool = False
    # Empty for all.
    arms: tuple[Name, ...] = ()
    tasks: tuple[Name, ...] = ()


class Reviewer(Record):
    provider: Name
    model: Text
    format: Literal["chat", "responses", "messages"] = "chat"
    max_tokens: Count = 2500
    # Further fields of the request, such as `temperature`.
    settings: dict[Text, JsonValue] = Field(default={})


class PanelBudget(Record):
    requests: Count | None = None
    tokens: Count | None = None
    cost: Annotated[float, Field(gt=0)] | None = None


class Panel(Record):
    rubrics: dict[Name, Rubric] = Field(default={})
    reviewers: dict[Name, Reviewer] = Field(default={})
    concurrency: Annotated[int, Field(gt=0, le=256)] = 4
    budget: PanelBudget = PanelBudget()


class Rules(Record):
    # Patterns of workspace paths, or of paths that start with ~/, that hold an agent's memory.
    memory_files: tuple[Text, ...] = ()
    # A prompt with any of these allows writes to them for the rest of its chain. Default: `user.closing`.
    allowed_by: tuple[Text, ...] = ()
    # Patterns of paths that hold answers, besides the names of the checks' hidden files.
    hidden_files: tuple[Text, ...] = ()


class Audit(Panel):
    rules: Rules = Rules()
