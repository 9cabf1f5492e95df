"""One flat row for each episode, with the values that the comparisons were made from."""

from collections.abc import Mapping

from sealrun.analysis.observations import observe
from sealrun.report.content.presented import Presented
from sealrun.scoring.document import EpisodeResult
from sealrun.study.manifest.analysis import cluster_namer
from sealrun.study.manifest.root import Manifest
from sealrun.study.measures import RESOURCES, planned_measures, score_of

Value = str | int | float | bool | None
# By column, and then by episode id.
Columns = Mapping[str, Mapping[str, Value]]


def episode_rows(document: Presented, manifest: Manifest) -> list[dict[str, Value]]:
    """A row for each episode, in schedule order and without setup.

    All rows have the same keys, text is raw, and an unknown value is None.
    """
    cluster_of = cluster_namer(manifest)
    columns = {**_measures(document, manifest), **_named_scores(document), **_checks(document, manifest)}
    return [
        {
            "episode": episode.id,
            "profile": episode.profile,
            "arm": episode.arm,
            "repetition": episode.repetition,
            "task": episode.task,
            "cluster": cluster_of(episode.profile, episode.task, episode.repetition),
            "status": episode.status,
            "cause": episode.cause,
            "detail": episode.detail,
            **{name: values.get(episode.id) for name, values in columns.items()},
            "currency": document.currency,
            "scripted": document.arms[episode.arm].scripted,
            **_of_calls(episode),
            "run": document.run,
            "freeze": document.freeze,
            "bundle": document.bundle,
            **({"reused_from": episode.reused_from} if document.reuse else {}),
        }
        for episode in document.episodes
    ]


def _measures(document: Presented, manifest: Manifest) -> Columns:
    # A planned measure keeps its column while it has no value, so that a notebook runs on an open run too.
    names = ("passed", *RESOURCES, *planned_measures(manifest))
    observed = {
        each.measure.name: each.values for each in observe(manifest, document.episodes, document.reviews)
    }
    return {
        name: {id: int(v) if isinstance(v, bool) else v for id, v in observed.get(name, {}).items()}
        for name in (*names, *observed)
    }


def _named_scores(document: Presented) -> Columns:
    """Verdicts on a scale of words are no measure, and would otherwise be lost."""
    columns: dict[str, dict[str, Value]] = {}
    for review in document.reviews:
        for judgment in review.judgments:
            for key, verdict in judgment.verdicts.items():
                if verdict.value not in (None, "pass", "fail") and score_of(verdict.value or "") is None:
                    name = f"verdict:{judgment.rubric}/{key}/{judgment.reviewer}@{review.number}"
                    columns.setdefault(name, {})[judgment.episode] = verdict.value
    return columns


def _checks(document: Presented, manifest: Manifest) -> Columns:
    columns: dict[str, dict[str, Value]] = {
        f"check:{check.id}": {} for task in manifest.tasks for check in task.checks
    }
    for episode in document.episodes:
        measured = {name: held for name, held in episode.measures.items() if name.startswith("check:")}
        for name, held in ({f"check:{id}": held for id, held in episode.checks.items()} | measured).items():
            columns.setdefault(name, {})[episode.id] = None if held is None else int(held)
    return columns


def _of_calls(episode: EpisodeResult) -> dict[str, Value]:
    scored = [call for call in episode.calls if call.superseded is None]
    first, last = (scored[0], scored[-1]) if scored else (None, None)
    return {
        "calls": len(episode.calls),
        "requests": episode.requests,
        "models": " ".join(dict.fromkeys(model for call in episode.calls for model in call.models)) or None,
        "response": last.response if last else None,
        "prompt": first.prompt if first else None,
        "stdout": last.stdout if last else None,
        "workspace_before": first.workspace_before if first else None,
        "workspace": last.workspace if last else None,
    }
