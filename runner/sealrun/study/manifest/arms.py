"""`arms` and `profiles`: the conditions that are compared, and the settings that each of them meets."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from sealrun.base.records import Record, added
from sealrun.study.manifest.actor import Actor
from sealrun.study.manifest.environment.environment import Environment
from sealrun.study.manifest.tasks.task import Task, TaskInArm
from sealrun.study.manifest.values import Name, StudyPath, Text


class Arm(Record):
    """One condition that is compared, such as with or without an instruction file."""

    actor: Actor = Actor()
    """Keys that replace those of the study's `actor`."""
    files: StudyPath | None = None
    """A folder that is laid over the workspace, such as one that holds an AGENTS.md."""
    remove: tuple[Text, ...] = ()
    """Paths that are taken out of the workspace before the arm's files are laid."""
    setup: tuple[Task, ...] = ()
    """Tasks that run at the start of each of the arm's chains, and are counted apart."""
    keep_home: bool | None = added(None)
    """Whether this arm's episodes share HOME along a chain, in place of the study's `keep_home`."""
    environment: Environment = added(Environment())
    """Keys that replace those of each task's environment, such as the services of a memory tool."""
    history: Literal["sessions", "prompt", "none"] = added("sessions")
    """How it gets a task's `history`: in a call for each session, before the task's prompt, or not at all."""
    baseline: Name | None = added(None)
    """The arm that this one is compared with, where each group of arms has a baseline of its own."""

    def lay_over(self, task: Task) -> Task:
        """The task as this arm runs it."""
        if all(value is None for value in vars(self.environment).values()):
            return task
        return TaskInArm.model_construct(task.model_fields_set, **dict(task), of_arm=self.environment)


class Profile(Record):
    """One simulated user or setting that every arm meets."""

    vars: dict[str, JsonValue] = Field(default={})
    """Values for templates."""
    files: StudyPath | None = None
    """A folder that is laid over the study's files."""
    criteria: dict[Text, Text] = Field(default={})
    """The value that this profile wants for each topic of the scripted user."""


class Payback(Record):
    """The assumed cost of setting up an arm, to set against the replies that it saves."""

    setup_replies: tuple[Annotated[int, Field(ge=0)], ...] = ()
    """What setting up an arm is assumed to cost, in replies for each chain."""
