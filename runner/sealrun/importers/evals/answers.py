"""Takes expected answers out of the arms' copies of a treatment, where they lie outside evals/."""

import glob
import shutil
from pathlib import Path

from sealrun.base.wording import first_few
from sealrun.importers.evals.discovery import Found
from sealrun.study.file_checks.cli_files import SKILL_FILE
from sealrun.study.inputs.folder_scan import real


def remove_answers(found: Found, arms: Path) -> list[str]:
    """Remove the folders of cases, and the files of tests that were read. Returns what to tell the user."""
    root = found.source.root
    copies = [*arms.rglob(glob.escape(root.name)), *(path.parent for path in arms.rglob(SKILL_FILE))]
    # A test may use a file that the skill needs too.
    told = "".join(found.source.text(skill.folder / SKILL_FILE) for skill in found.skills)
    answers = {*(path for path in found.source.answers if path.name not in told), *found.answer_folders}
    removed = set()
    for inner in sorted(answer.relative_to(root) for answer in answers - {root}):
        for path in (copy / inner for copy in copies):
            if not (real(path.parent).is_relative_to(real(arms)) and path.exists()):
                continue
            removed.add(inner.as_posix())
            if path.is_symlink() or path.is_file():
                path.unlink()
            else:
                shutil.rmtree(path)
    names = first_few(sorted(removed), 5)
    return [f"Left out {names}, so that the agent cannot read the expected answers."] if removed else []
