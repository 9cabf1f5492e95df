"""The rules of a manifest that span several keys. They read no file."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from sealrun.records import Record
from sealrun.study.actor_rules import check_additions, check_inner_path, check_settings
from sealrun.study.analysis_rules import check_analysis
from sealrun.study.clis import foreign_keys, known_clis, recipes, required_keys
from sealrun.study.criteria import check_criteria
from sealrun.study.document import Document, Place
from sealrun.study.environment_rules import check_environments
from sealrun.study.manifest import Check, Limits, Manifest, Provider, Source, Task
from sealrun.study.panel_rules import check_panel
from sealrun.study.problems import shown, suggest
from sealrun.study.provider_rules import check_provider
from sealrun.study.removals import check_arm_files

MAX_EPISODES = 100_000

_EXAMPLES = {"version": "1.2.3", "model": "NAME", "provider": "main", "command": "[sh, agent.sh]"}
_EXACT_VERSION = re.compile(r"[0-9]+\.[0-9]+\.[0-9]+(?:[-.]?(?:alpha|beta|rc|post|dev|a|b)[.0-9]*)*")
_DOWNLOAD = re.compile(r"https?://[^\s/?#@]+(?:[/?]\S*)?")
_CHECK_NEEDS = {"contains": "file", "lacks": "file", "files": "run", "seconds": "run", "score": "run"}


def check_rules(manifest: Manifest, document: Document) -> None:
    _size(manifest, document)
    _distinct(document, "arm", ((("arms", name), name) for name in manifest.arms))
    _distinct(document, "profile", ((("profiles", name), name) for name in manifest.profiles))
    _distinct(document, "task", ((("tasks", n, "id"), task.id) for n, task in enumerate(manifest.tasks)))
    if manifest.baseline and manifest.arms and manifest.baseline not in manifest.arms:
        fix = suggest(manifest.baseline, manifest.arms)
        document.report(("baseline",), f"the baseline {shown(manifest.baseline)} is not an arm. {fix}")
    _actors(manifest, document)
    check_environments(manifest, document)
    _command(manifest.environment.prepare, document, ("environment", "prepare"))
    for name, provider in manifest.providers.items():
        check_whole_provider(provider, document, ("providers", name))
    _setups(manifest, document)
    for number, diagnostic in enumerate(manifest.diagnostics):
        if diagnostic.run and (diagnostic.calls or diagnostic.usage):
            document.report(("diagnostics", number), "a run's figures come from the store. Give `run` alone.")
    for place, task in manifest.every_task():
        # A setup task may be there only for what it leaves behind.
        has_user = task.user and (manifest.user is not None or not document.sound(("user",)))
        _task(task, document, place, needs_checks=place[-2] != "setup" and not (has_user or task.judged_by))
    check_criteria(manifest, document)
    check_arm_files(manifest, document)
    _reply_budget(manifest.limits, document)
    _prices(manifest, document)
    check_analysis(manifest, document)
    for kind, panel in (("review", manifest.review), ("audit", manifest.audit)):
        check_panel(kind, panel, manifest, manifest.providers, manifest.prices, document)
    if manifest.payback.setup_replies and not (manifest.chain and len(manifest.arms) > 1):
        document.report(
            ("payback",), "`payback` needs `chain: true` and a second arm. Add them, or remove it."
        )


def _setups(manifest: Manifest, document: Document) -> None:
    def ids(place: Place, tasks: Iterable[Task]) -> list[tuple[Place, str]]:
        return [((*place, "setup", n, "id"), task.id) for n, task in enumerate(tasks)]

    shared = {name: ids(("arms", name), arm.setup) for name, arm in manifest.arms.items()}
    for found in shared.values():
        _distinct(document, "setup task", found)
    for place, task in manifest.every_task():
        for name, own in ((name, own) for name, own in task.arms.items() if own.setup):
            here = (*place, "arms", name)
            if manifest.chain or place[-2] == "setup":
                message = (
                    "only a task that starts its own chain can have a setup. Give it to the arm instead."
                )
                document.report((*here, "setup"), message)
            _distinct(document, "setup task", [*shared.get(name, []), *ids(here, own.setup)])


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


def _prices(manifest: Manifest, document: Document) -> None:
    place = ("budget", "cost") if manifest.budget.cost else ("limits", "call_cost")
    if not (manifest.budget.cost or manifest.limits.call_cost) or not document.sound(("prices",)):
        return
    actors = (manifest.actor_of(arm) for arm in manifest.arms)
    for model in dict.fromkeys(actor.model for actor in actors if actor.provider):
        if model not in manifest.prices:
            fix = (
                f"Add `prices: {{{model}: {{input: ..., output: ...}}}}`."
                if model
                else "Give the actor a `model`."
            )
            document.report(place, f"a limit on cost needs the price of each arm's model. {fix}")


def _size(manifest: Manifest, document: Document) -> None:
    chains = 1 if manifest.chain else len(manifest.tasks)
    episodes = sum(len(manifest.tasks) + chains * len(arm.setup) for arm in manifest.arms.values())
    episodes += sum(len(own.setup) for task in manifest.tasks for own in task.arms.values())
    planned = len(manifest.profiles) * manifest.repetitions * episodes
    if planned > MAX_EPISODES:
        message = f"the study plans {planned:,} episodes, over the limit of {MAX_EPISODES:,}."
        document.report(("repetitions",), f"{message} Lower `repetitions`, or split the study.")


def _distinct(document: Document, noun: str, names: Iterable[tuple[Place, str]]) -> None:
    # Names end up in file names, and some file systems ignore case.
    seen: dict[str, tuple[Place, str]] = {}
    for place, name in names:
        first, spelling = seen.setdefault(name.lower(), (place, name))
        if name and first != place:
            case = "" if name == spelling else " (case does not count)"
            where = f"first on line {document.line(first)}{case}"
            document.report(place, f"duplicate {noun} {shown(name)}, {where}. Rename one.")


def _given(record: Record, key: str, document: Document, place: Place) -> bool:
    """A value that was rejected still shows what the author meant to give."""
    return getattr(record, key) is not None or not document.sound((*place, key))


def _one_of(record: Record, keys: tuple[str, ...], document: Document, place: Place, label: str) -> None:
    usable = [key for key in keys if getattr(record, key) is not None]
    if len(usable) > 1:
        both = " and ".join(f"`{key}`" for key in usable)
        document.report((*place, usable[1]), f"{label} has {both}. Keep only one.")
    elif not any(_given(record, key, document, place) for key in keys):
        document.report(place, f"{label} has none of {', '.join(f'`{key}`' for key in keys)}. Add one.")


def _actors(manifest: Manifest, document: Document) -> None:
    arms = list(manifest.arms)
    merged = [manifest.actor_of(arm).cli for arm in arms]
    _written_actor(manifest, document, None, [manifest.actor.cli, *merged])
    lacking: dict[str, list[str]] = {}
    for arm, cli in zip(arms, merged, strict=True):
        _written_actor(manifest, document, arm, [cli])
        if not document.sound(("arms", arm, "actor", "cli")) or (cli and cli not in known_clis()):
            continue
        check_settings(manifest, arm, document)
        for key in required_keys(cli) if cli else ("cli",):
            own = _given(manifest.actor_of(arm), key, document, ("arms", arm, "actor"))
            if not own and document.sound(("actor", key)):
                lacking.setdefault(key, []).append(arm)
    for key, names in lacking.items():
        fix = f"Add it, as in `{key}: {_example(key, manifest.actor_of(names[0]).cli)}`."
        if len(names) == len(arms) and (len(arms) > 1 or not manifest.arms[names[0]].actor.cli):
            document.report(("actor",), f"`actor` has no `{key}`. {fix}")
            continue
        for arm in names:
            document.report(("arms", arm, "actor"), f"the actor of arm {shown(arm)} has no `{key}`. {fix}")


def _example(key: str, cli: str | None) -> str:
    own = recipes()[cli].examples if cli in recipes() else {}
    return (_EXAMPLES | {"cli": "` or `cli: ".join(known_clis())} | own)[key]


def _source(source: Source, document: Document, place: Place) -> None:
    _one_of(source, ("package", "url", "file"), document, place, "`source`")
    if source.package and not re.fullmatch(r"[A-Za-z0-9][\w.-]*==[\w.+!-]+", source.package):
        document.report((*place, "package"), "`package` is not a name and a version. Write NAME==1.2.3.")
    if source.url and not _DOWNLOAD.fullmatch(source.url):
        fix = "Write one, or download the build and name it with `file`."
        document.report((*place, "url"), f"`url` is not an http or https address without credentials. {fix}")
    path = PurePosixPath(source.binary or "")
    if source.binary and (path.is_absolute() or not path.parts or ".." in path.parts or "\0" in str(path)):
        document.report((*place, "binary"), "`binary` is not a path in an archive. Write one like bin/agent.")


def _written_actor(manifest: Manifest, document: Document, arm: str | None, clis: list[str | None]) -> None:
    """Judges the keys of one `actor` mapping, which serve actors of the kinds in `clis`."""
    actor = manifest.actor if arm is None else manifest.arms[arm].actor
    place: Place = ("actor",) if arm is None else ("arms", arm, "actor")
    kinds = [cli for cli in clis if cli]
    if actor.cli and actor.cli not in known_clis():
        fix = suggest(actor.cli, known_clis())
        document.report((*place, "cli"), f"there is no CLI {shown(actor.cli)}. {fix}")
        return
    if actor.source:
        _source(actor.source, document, (*place, "source"))
    unused = [key for key, value in actor if value and kinds and all(key in foreign_keys(k) for k in kinds)]
    for key in unused if document.sound((*place, "cli")) else ():
        document.report((*place, key), f"a `{kinds[0]}` actor takes no `{key}`. Remove it, or change `cli`.")
    if actor.version and "version" not in unused and not _EXACT_VERSION.fullmatch(actor.version):
        usual = _example("version", kinds[0] if kinds else None)
        example = f"{actor.version}.0" if re.fullmatch(r"\d+\.\d+", actor.version) else usual
        message = f"{shown(actor.version)} is not an exact version. Write all three parts, as in {example}."
        document.report((*place, "version"), message)
    known = manifest.providers or document.sound(("providers",))
    if actor.provider and known and actor.provider not in manifest.providers:
        fix = suggest(actor.provider, manifest.providers, "Declare it under `providers`.")
        document.report((*place, "provider"), f"there is no provider {shown(actor.provider)}. {fix}")
    for key in ("model", "effort"):
        if not (getattr(actor, key) or "").isprintable():
            document.report((*place, key), f"`{key}` holds a control character. Write it on one line.")
    _command(actor.command, document, (*place, "command"))
    check_additions(actor, document, place)


def _command(words: tuple[str, ...] | None, document: Document, place: Place) -> None:
    if not words or not document.sound(place):
        return
    if any("\0" in word for word in words):
        document.report(place, "a command cannot hold a NUL character. Remove it.")
    if not words[0].strip():
        document.report(place, "the command's first item is empty. Name the program there.")
    elif len(words) == 1 and " " in words[0]:
        fix = "Put commas between the words, or use [sh, -c, ...]."
        document.warn(place, f"{shown(words[0])} is taken as the name of one program. {fix}")


def check_whole_provider(provider: Provider, document: Document, place: Place) -> None:
    _one_of(provider, ("base_url", "script"), document, place, f"provider {shown(str(place[-1]))}")
    check_provider(provider, document, place)


def _task(task: Task, document: Document, place: Place, needs_checks: bool) -> None:
    label = f"task {shown(task.id)}" if task.id else "this task"
    _one_of(task, ("prompt", "prompt_file", "prompt_template"), document, place, label)
    if needs_checks and not task.checks and document.sound((*place, "checks")):
        fix = "Add `checks`, such as [{id: said, response_contains: done}], or `judged_by: review`."
        document.report(place, f"nothing judges {label}. {fix}")
    if task.solution:
        _command(task.solution.run, document, (*place, "solution", "run"))
    _distinct(document, "check", (((*place, "checks", n, "id"), c.id) for n, c in enumerate(task.checks)))
    _command(task.environment.prepare, document, (*place, "environment", "prepare"))
    for index, check in enumerate(task.checks):
        _check(check, document, (*place, "checks", index))


def _check(check: Check, document: Document, place: Place) -> None:
    label = f"check {shown(check.id)}" if check.id else "this check"
    orphans = [
        key
        for key, needed in _CHECK_NEEDS.items()
        if getattr(check, key) not in (None, False) and not _given(check, needed, document, place)
    ]
    for key in orphans:
        other = {"contains": "use `response_contains`", "files": "use `file`"}.get(key, f"remove `{key}`")
        document.report((*place, key), f"`{key}` needs `{_CHECK_NEEDS[key]}`. Add that, or {other}.")
    if not orphans:
        _one_of(check, ("file", "response_contains", "run"), document, place, label)
    for key in ("contains", "lacks"):
        if key in check.model_fields_set and not _given(check, key, document, place):
            document.warn((*place, key), f'`{key}: null` checks nothing. Write "null" to look for that word.')
    if check.file is not None:
        check_inner_path(check.file, document, (*place, "file"))
    _command(check.run, document, (*place, "run"))
