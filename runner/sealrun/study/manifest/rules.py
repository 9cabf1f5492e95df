"""The rules of a manifest that span several keys. They read no file."""

from sealrun.study.file_checks.removals import check_arm_files
from sealrun.study.manifest.actor_rules import check_actors
from sealrun.study.manifest.analysis_rules import check_analysis
from sealrun.study.manifest.common_rules import check_distinct
from sealrun.study.manifest.environment_rules import check_environments
from sealrun.study.manifest.panel_rules import check_panel
from sealrun.study.manifest.price_rules import check_prices
from sealrun.study.manifest.provider_rules import check_provider
from sealrun.study.manifest.root import Limits, Manifest
from sealrun.study.manifest.task_rules import check_tasks
from sealrun.study.manifest.user_rules import check_criteria
from sealrun.study.reading.document import Document
from sealrun.study.reading.problems import shown, suggest

MAX_EPISODES = 100_000


def check_rules(manifest: Manifest, document: Document) -> None:
    _size(manifest, document)
    check_distinct(document, "arm", ((("arms", name), name) for name in manifest.arms))
    check_distinct(document, "profile", ((("profiles", name), name) for name in manifest.profiles))
    if manifest.baseline and manifest.arms and manifest.baseline not in manifest.arms:
        fix = suggest(manifest.baseline, manifest.arms)
        document.report(("baseline",), f"the baseline {shown(manifest.baseline)} is not an arm. {fix}")
    check_actors(manifest, document)
    check_environments(manifest, document)
    for name, provider in manifest.providers.items():
        check_provider(provider, document, ("providers", name))
    check_tasks(manifest, document)
    for number, diagnostic in enumerate(manifest.diagnostics):
        if diagnostic.run and (diagnostic.calls or diagnostic.usage):
            document.report(("diagnostics", number), "a run's figures come from the store. Give `run` alone.")
    check_criteria(manifest, document)
    check_arm_files(manifest, document)
    _reply_budget(manifest.limits, document)
    check_prices(manifest, document)
    check_analysis(manifest, document)
    for kind, panel in (("review", manifest.review), ("audit", manifest.audit)):
        check_panel(kind, panel, manifest, manifest.providers, manifest.prices, document)
    if manifest.payback.setup_replies and not (manifest.chain and len(manifest.arms) > 1):
        document.report(
            ("payback",), "`payback` needs `chain: true` and a second arm. Add them, or remove it."
        )


def _reply_budget(limits: Limits, document: Document) -> None:
    written = limits.model_fields_set
    if "replies" in written and limits.replies >= limits.calls:
        fix = f"Set `calls: {limits.replies + 1}` to allow them all."
        document.warn(
            ("limits", "replies"), f"{limits.calls} calls allow only {limits.calls - 1} replies. {fix}"
        )
    elif "calls" in written and "replies" not in written and limits.calls > limits.replies + 1:
        fix = f"Set `replies: {limits.calls - 1}` to allow them all."
        document.warn(
            ("limits", "calls"), f"{limits.replies} replies allow only {limits.replies + 1} calls. {fix}"
        )


def _size(manifest: Manifest, document: Document) -> None:
    chains = 1 if manifest.chain else len(manifest.tasks)
    episodes = sum(len(manifest.tasks) + chains * len(arm.setup) for arm in manifest.arms.values())
    episodes += sum(len(own.setup) for task in manifest.tasks for own in task.arms.values())
    planned = len(manifest.profiles) * manifest.repetitions * episodes
    if planned > MAX_EPISODES:
        message = f"the study plans {planned:,} episodes, over the limit of {MAX_EPISODES:,}."
        document.report(("repetitions",), f"{message} Lower `repetitions`, or split the study.")
