"""Reads LoCoMo, in which some two hundred questions share each conversation."""

import re
import shutil
from pathlib import Path
from typing import Any

from sealrun.base import bundled
from sealrun.errors import InputError
from sealrun.importers.interface import Importer
from sealrun.importers.question_sets.questions import History, Question, telling_part
from sealrun.importers.question_sets.source import field
from sealrun.importers.question_sets.study import ImportedQuestions, QuestionSet

_TYPES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
# The same for every type, so that it gives none away.
_REQUEST = (
    "Answer this question about the conversations of {} and {} with a short phrase, in their own words where "
    'you can. If they do not say, answer "No information available".\n\n{}\n'
)
_UNTRACED = "Some of its evidence names no turn, so the report traces only the rest."


class LoCoMo(QuestionSet):
    """The notes that its authors derived from each conversation are not input, and are left out."""

    title = "LoCoMo"
    mark = "conversation"
    losses = (
        "The pictures. A turn has the caption of its picture in their place.",
        "Its own prompts. Every type is asked in the same words, so an adversarial one is not told apart.",
    )

    def read(self, entry: object) -> History:
        name, talk = field(entry, "sample_id", str), field(entry, "conversation", dict)
        numbers = sorted(
            int(found[1]) for key in talk if (found := re.fullmatch(r"session_([0-9]{1,6})", key))
        )
        turns: dict[str, str] = {}
        sessions = []
        for number in numbers:
            lines = [f"A conversation at {field(talk, f'session_{number}_date_time', str)}:"]
            for turn in field(talk, f"session_{number}", list):
                speaker, said = field(turn, "speaker", str), _said(turn)
                turns[field(turn, "dia_id", str)] = said
                lines.append(f"{speaker}: {said}")
            sessions.append("\n".join(lines))
        if not turns:
            raise InputError(f"{name} has no session.")
        speakers = field(talk, "speaker_a", str), field(talk, "speaker_b", str)
        history = History(name, sessions, [], {}, {_UNTRACED: []})
        for number, asked in enumerate(field(entry, "qa", list), 1):
            try:
                history.questions.append(_question(f"{name}-{number}", asked, speakers, turns, history))
            except InputError as error:
                history.skipped[f"{name}-{number}"] = str(error)
        return history

    def add_scoring(self, draft: Path) -> dict[str, Any]:
        (draft / "scorer").mkdir()
        for program in (bundled.folder("images") / "locomo").glob("*.py"):
            shutil.copyfile(program, draft / "scorer" / program.name)
        return {"analysis": {"primary": "score:f1"}}


IMPORTER: Importer[ImportedQuestions] = LoCoMo()


def _said(turn: dict[str, Any]) -> str:
    caption = turn.get("blip_caption")
    return " ".join(filter(None, (str(turn.get("text") or ""), caption and f"[shares {caption}]")))


def _question(
    id: str, asked: Any, speakers: tuple[str, str], turns: dict[str, str], history: History
) -> Question:
    text, kind = field(asked, "question", str), _TYPES.get(field(asked, "category", int))
    if kind is None:
        raise InputError("its `category` is not between 1 and 5.")
    # An adversarial question's own answer is the wrong one.
    answer = "" if kind == "adversarial" else str(field(asked, "answer", str, int, float))
    cited = [ref for each in asked.get("evidence") or () for ref in re.split(r"[;,\s]+", str(each)) if ref]
    if answer and not turns.keys() >= set(cited):
        history.losses[_UNTRACED].append(id)
    found = (telling_part(turns[ref], text, answer) for ref in cited if answer and turns.get(ref, "").strip())
    run = ["python3", "-I", "locomo_f1.py", kind, *filter(None, [answer])]
    check = {"id": "f1", "run": run, "files": "scorer", "stdin": "response", "score": True, "bounds": [0, 1]}
    keys = {"checks": [check], "reference": answer or "The conversations do not say."}
    return Question(id, _REQUEST.format(*speakers, text), (kind,), tuple(dict.fromkeys(found)), keys)
