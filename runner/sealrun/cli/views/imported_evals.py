"""What `import evals` wrote, and what it could not carry over."""

from collections.abc import Iterator

from rich.text import Text

from sealrun.base.wording import all_of, counted
from sealrun.cli.views.imports import not_carried_over
from sealrun.importers.evals.importer import ImportedEvals
from sealrun.report.terminal.drawing import plain


def show_evals(imported: ImportedEvals) -> Iterator[Text]:
    tasks, arms = counted(len(imported.tasks), "task"), all_of([f"`{arm}`" for arm in imported.arms])
    yield plain(f"Wrote {tasks} to {imported.study}, for {imported.cli}. Arms: {arms}.")
    kinds = {
        "judged by checks": len(imported.tasks) - len(imported.reviewed) - len(imported.measuring),
        "judged by `sealrun review`, after the run": len(imported.reviewed),
        "only measured, and in no verdict": len(imported.measuring),
    }
    yield from (plain(f"  {number} {kind}") for kind, number in kinds.items() if number)
    yield from map(plain, imported.notes)
    yield from not_carried_over(imported)
    if not imported.is_live:
        yield plain("The model is scripted and changes nothing. study.yaml says how to use a live one.")
