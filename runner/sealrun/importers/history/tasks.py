"""Lays out one question as a task's folder, within the limits."""

import io
import json
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from ruamel.yaml import YAML

from sealrun.base.records import Record
from sealrun.importers.history.questions import Limits, Message, Question

INTAKE_PROMPT = (
    "These are earlier messages of a working conversation. Write to memory what may be needed later: "
    "decisions, facts, procedures and open threads. Record only what the messages say, and cite their ids."
)
_TITLE_CHARS = 60


class Clip(Record):
    """A text that was cut to fit its limit."""

    part: Literal["summary", "recent", "page"]
    id: str
    chars: int
    kept: int


class WrittenTask(Record):
    """What went into one imported task."""

    id: str
    line: int
    has_summary: bool
    recent: int
    pages: int
    # Earlier messages that are older than the archive.
    left_out: int
    elapsed_seconds: float | None
    clips: tuple[Clip, ...]


def lay_out(question: Question, limits: Limits, arms: Sequence[str]) -> tuple[WrittenTask, dict[str, str]]:
    """The task's account, and its files by path. Only prompt.md is made from the question's text."""
    split = max(0, len(question.window) - limits.recent)
    archive, recent = question.window[:split], question.window[split:]
    shown = [_shown(each, limits.page_chars) for each in archive]
    shown += [_shown(each, limits.recent_chars) for each in recent]
    context = {
        "summary": question.summary.head if question.summary else None,
        "recent": shown[split:],
        "pages": [_page(each, limits) for each in archive],
    }
    count = min(limits.batches, len(shown)) if arms else 0
    files = {
        "prompt.md": question.text + "\n",
        "task.yaml": _settings(question.history, arms, count),
        "files/context.json": _json(context),
    }
    edges = [0, *(-(-len(shown) * number // count) for number in range(1, count + 1))]
    for number, (start, end) in enumerate(pairwise(edges), 1):
        batch = {"batch": number, "batches": count, "messages": shown[start:end]}
        files[f"intake/{number}/intake.json"] = _json(batch)
    task = WrittenTask(
        id=question.task,
        line=question.line,
        has_summary=question.summary is not None,
        recent=len(recent),
        pages=len(archive),
        left_out=question.earlier - len(shown),
        elapsed_seconds=question.elapsed_seconds,
        clips=(
            *_clips("summary", (question.summary,) if question.summary else (), limits.summary_chars),
            *_clips("page", archive, limits.page_chars),
            *_clips("recent", recent, limits.recent_chars),
        ),
    )
    return task, files


def one_line(words: str, most: int) -> str:
    return " ".join(words.split(maxsplit=most)[:most])[:most].rstrip()


def _clips(part: Literal["summary", "recent", "page"], some: tuple[Message, ...], most: int) -> list[Clip]:
    return [Clip(part=part, id=each.id, chars=each.length, kept=most) for each in some if each.length > most]


def _shown(message: Message, most: int) -> dict[str, str]:
    return {"id": message.id, "role": message.role, "text": message.head[:most]}


def _page(message: Message, limits: Limits) -> dict[str, str]:
    body = message.head[: limits.page_chars]
    return {
        "id": message.id,
        "title": one_line(body.partition("\n")[0], _TITLE_CHARS),
        "summary": one_line(body, limits.page_summary_chars),
        "body": body,
        "role": message.role,
    }


def _settings(cluster: str, arms: Sequence[str], batches: int) -> str:
    settings: dict[str, object] = {"cluster": cluster, "judged_by": "review"}
    if batches:
        settings["arms"] = {arm: {"setup": [_intake(n) for n in range(1, batches + 1)]} for arm in arms}
    yaml, stream = YAML(), io.StringIO()
    yaml.width = 1000
    yaml.dump(settings, stream)
    return stream.getvalue()


def _intake(number: int) -> dict[str, str]:
    return {"id": f"intake-{number}", "prompt": INTAKE_PROMPT, "files": f"intake/{number}"}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"
