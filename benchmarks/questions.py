"""Measures the peak memory of importing 300 MB in LongMemEval's shape: python -m benchmarks.questions."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.support.measuring import reached, spent_by

QUESTIONS, SESSIONS = 500, 50
TURN = "We moved the nightly build to the second runner, and the cache is warm again. " * 15


def entry(number: int) -> dict[str, object]:
    turns = [{"role": role, "content": f"{number} {TURN}"} for role in ("user", "assistant") * 5]
    return {
        "question_id": f"q{number}",
        "question_type": "multi-session",
        "question": "Where does the nightly build run?",
        "answer": "On the second runner",
        "question_date": "2023/05/30 (Tue) 23:40",
        "haystack_dates": [f"2023/05/20 (Sat) 02:{minute:02d}" for minute in range(SESSIONS)],
        "haystack_sessions": [[turns[0] | {"has_answer": True}, *turns[1:]], *[turns] * (SESSIONS - 1)],
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "questions.json")
        with source.open("w") as file:
            file.writelines("[,"[number > 0] + json.dumps(entry(number)) for number in range(QUESTIONS))
            file.write("]")
        spent = spent_by(
            [sys.executable, "-m", "sealrun", "import", "longmemeval", str(source), f"{scratch}/s"]
        )
        work = f"Peak memory to import {source.stat().st_size / 1e6:.0f} MB"
    sys.exit(not reached(work, spent.peak_mb, 500, " MB", f"It took {spent.seconds:.0f} s."))


if __name__ == "__main__":
    main()
