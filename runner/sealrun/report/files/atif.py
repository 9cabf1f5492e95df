"""Episodes as trajectories in Harbor's Agent Trajectory Interchange Format."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sealrun.actors.trace import Event
from sealrun.base.json_values import load
from sealrun.evidence.run_evidence import Evidence
from sealrun.report.content.inspection.transcripts import Transcript, Turn, transcripts
from sealrun.report.content.text import SCRIPTED
from sealrun.scoring.document import CallResult, EpisodeResult, Results
from sealrun.study.manifest.actor import Actor

SCHEMA = "ATIF-v1.7"
NAME_CHARACTERS = 150

Json = dict[str, Any]


def trajectory_files(evidence: Evidence, document: Results) -> Iterator[tuple[str, bytes]]:
    """A trajectory needs a step, so an episode that is withheld or has no finished call has no file."""
    episodes = {episode.id: episode for episode in document.everything()}
    for position, told in enumerate(transcripts(evidence), 1):
        # An open run may have gone on since its results were read.
        if told.turns and (episode := episodes[told.episode]).calls:
            found = trajectory(document, episode, evidence.study.actors[episode.arm], told)
            yield file_name(position, episode.id), (json.dumps(found, indent=1) + "\n").encode()


def file_name(position: int, episode: str) -> str:
    """The position keeps apart ids that differ only in case, in punctuation or past the cut."""
    return f"{position:05}-{re.sub('[^A-Za-z0-9-]+', '_', episode)[:NAME_CHARACTERS]}.json"


def trajectory(document: Results, episode: EpisodeResult, actor: Actor, told: Transcript) -> Json:
    steps = [
        step
        for call, turn in zip(episode.calls, told.turns, strict=False)
        for step in _steps(call, turn, actor, document.currency)
    ]
    scripted = document.arms[episode.arm].scripted
    notes = [SCRIPTED] if scripted else []
    if episode.requests:
        notes.append("The last agent step of each call has the metrics of the whole call.")
    if any(call.superseded for call in episode.calls):
        notes.append("Steps with extra.superseded belong to an attempt that a later one replaced.")
    totals = {f"total_{name}": value for name, value in _metrics(episode, document.currency).items()}
    own = {"id", "profile", "arm", "repetition", "task", "is_setup", "status", "cause", "checks", "measures"}
    origin = document.model_dump(include={"study", "run", "freeze", "bundle"})
    return _known(
        schema_version=SCHEMA,
        session_id=f"{document.run}/{episode.id}",
        agent=_known(name=actor.cli, version=actor.version or "unknown", model_name=actor.model),
        notes=" ".join(notes) or None,
        steps=[{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        final_metrics={**totals, "total_steps": len(steps)},
        extra={"sealrun": {**origin, "scripted": scripted, "episode": episode.model_dump(include=own)}},
    )


def _steps(call: CallResult, turn: Turn, actor: Actor, currency: str) -> Iterator[Json]:
    extra = _known(call=call.id, superseded=call.superseded)
    yield {"source": "user", "message": turn.prompt, "extra": extra}
    steps: list[Json] = []
    thoughts: list[str] = []
    for number, event in enumerate(turn.events, 1):
        if event.kind == "reasoning":
            thoughts.append(event.text)
            continue
        is_words = event.kind in ("message", "commentary")
        step = {"message": event.text} if is_words else _action(f"{call.id}/{number}", event)
        steps.append(_known(**step, reasoning_content="\n\n".join(thoughts) or None, extra=extra))
        thoughts = []
    ending = _known(cause=call.cause, detail=call.detail, reconstructed=call.reconstructed or None)
    last = _known(
        message=turn.response or "",
        reasoning_content="\n\n".join(thoughts) or None,
        metrics=_metrics(call, currency) or None,
        extra={**extra, **ending, **_known(seconds=call.seconds), "requests": call.requests},
    )
    for step in (*steps, last):
        yield _known(source="agent", model_name=actor.model, reasoning_effort=actor.effort, **step)


def _action(name: str, event: Event) -> Json:
    function, arguments = _function(event)
    step: Json = {
        "message": "",
        "tool_calls": [{"tool_call_id": name, "function_name": function, "arguments": arguments}],
    }
    if event.output is not None or event.exit_code is not None:
        extra = _known(exit_code=event.exit_code) or None
        step["observation"] = {"results": [_known(source_call_id=name, content=event.output, extra=extra)]}
    return step


def _function(event: Event) -> tuple[str, Json]:
    if event.kind == "command":
        return "command", {"command": event.text}
    if event.kind == "file_change":
        return "file_change", {"path": event.text, "change": event.model_dump(mode="json")["change"]}
    name, _, given = event.text.partition(" ")
    arguments = load(given.encode(errors="replace"))
    if isinstance(arguments, dict) and _is_strict_json(arguments):
        return name, arguments
    return name, {"input": given} if given else {}


def _is_strict_json(value: Json) -> bool:
    """Python reads NaN and 1e999, which other readers of the file would refuse."""
    try:
        json.dumps(value, allow_nan=False, indent=1)
    except (ValueError, RecursionError):
        return False
    return True


def _metrics(part: CallResult | EpisodeResult, currency: str) -> Json:
    """A total that lacks a part is left out, since the format cannot say that it does."""
    cost = part.cost if currency == "USD" and not part.cost_missing else None
    if part.usage is None or part.usage_missing:
        return _known(cost_usd=cost)
    usage = part.usage
    return _known(
        prompt_tokens=usage.input,
        completion_tokens=usage.output,
        cached_tokens=usage.cached_input,
        cost_usd=cost,
    )


def _known(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
