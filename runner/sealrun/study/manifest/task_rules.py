"""The rules of tasks, setup tasks and their checks."""

from collections.abc import Iterable

from sealrun.study.manifest.common_rules import (
    check_command,
    check_distinct,
    check_inner_path,
    check_one_of,
    is_given,
)
from sealrun.study.manifest.root import Check, Manifest, Task, is_setup
from sealrun.study.reading.document import Document, Place
from sealrun.study.reading.problems import shown

_CHECK_NEEDS = {"contains": "file", "lacks": "file", "files": "run", "seconds": "run", "score": "run"}


def check_tasks(manifest: Manifest, document: Document) -> None:
    check_distinct(document, "task", ((("tasks", n, "id"), task.id) for n, task in enumerate(manifest.tasks)))
    _setups(manifest, document)
    for place, task in manifest.every_task():
        has_user = task.user and (manifest.user is not None or not document.sound(("user",)))
        # A setup task may be there only for what it leaves behind.
        _task(task, document, place, needs_checks=not (is_setup(place) or has_user or task.judged_by))


def _setups(manifest: Manifest, document: Document) -> None:
    def ids(place: Place, tasks: Iterable[Task]) -> list[tuple[Place, str]]:
        return [((*place, "setup", n, "id"), task.id) for n, task in enumerate(tasks)]

    shared = {name: ids(("arms", name), arm.setup) for name, arm in manifest.arms.items()}
    for found in shared.values():
        check_distinct(document, "setup task", found)
    for place, task in manifest.every_task():
        for name, own in ((name, own) for name, own in task.arms.items() if own.setup):
            here = (*place, "arms", name)
            if manifest.chain or is_setup(place):
                message = (
                    "only a task that starts its own chain can have a setup. Give it to the arm instead."
                )
                document.report((*here, "setup"), message)
            check_distinct(document, "setup task", [*shared.get(name, []), *ids(here, own.setup)])


def _task(task: Task, document: Document, place: Place, needs_checks: bool) -> None:
    label = f"task {shown(task.id)}" if task.id else "this task"
    check_one_of(task, ("prompt", "prompt_file", "prompt_template"), document, place, label)
    if needs_checks and not task.checks and document.sound((*place, "checks")):
        fix = "Add `checks`, such as [{id: said, response_contains: done}], or `judged_by: review`."
        document.report(place, f"nothing judges {label}. {fix}")
    if task.solution:
        check_command(task.solution.run, document, (*place, "solution", "run"))
    check_distinct(
        document, "check", (((*place, "checks", n, "id"), c.id) for n, c in enumerate(task.checks))
    )
    for index, check in enumerate(task.checks):
        _check(check, document, (*place, "checks", index))


def _check(check: Check, document: Document, place: Place) -> None:
    label = f"check {shown(check.id)}" if check.id else "this check"
    orphans = [
        key
        for key, needed in _CHECK_NEEDS.items()
        if getattr(check, key) not in (None, False) and not is_given(check, needed, document, place)
    ]
    for key in orphans:
        other = {"contains": "use `response_contains`", "files": "use `file`"}.get(key, f"remove `{key}`")
        document.report((*place, key), f"`{key}` needs `{_CHECK_NEEDS[key]}`. Add that, or {other}.")
    if not orphans:
        check_one_of(check, ("file", "response_contains", "run"), document, place, label)
    for key in ("contains", "lacks"):
        if key in check.model_fields_set and not is_given(check, key, document, place):
            document.warn((*place, key), f'`{key}: null` checks nothing. Write "null" to look for that word.')
    if check.file is not None:
        check_inner_path(check.file, document, (*place, "file"))
    check_command(check.run, document, (*place, "run"))
