"""The blind review of imported tasks: each one's reference, the rubric, and the measure that decides."""

import textwrap
from collections.abc import Mapping
from typing import Any

from sealrun.importers.evals.cases import Case

_RUBRIC = "expectations"
_INSTRUCTIONS = (
    "The reference has numbered statements. Explain in a few words which of them fail. A statement holds "
    "only if the work shows that it does, and in doubt it does not. You cannot see the agent's steps, so "
    "leave out a statement that is only about those. Where something is missing, quote what comes nearest."
)
_ALL = {"question": "Does every numbered statement of the reference hold?"}
_SHARE = {
    "question": "What share of the reference's numbered statements holds? Give the nearest number of tenths.",
    "scale": {str(n): {0: "None holds.", 10: "All hold."}.get(n, f"About {n}0% hold.") for n in range(11)},
}


def reference_of(case: Case) -> str:
    """What the reviewer holds the work against."""
    numbered = (f"{n}. {textwrap.indent(text, '   ').strip()}\n" for n, text in enumerate(case.statements, 1))
    return "".join(numbered) + (
        f"\nAs background, a good result:\n{case.background}\n" * bool(case.background)
    )


def review_keys(cases: Mapping[str, Case]) -> dict[str, Any]:
    """The manifest's `review` and `analysis`. With no statements, the checks' pass rate decides."""
    reviewed = [case for case in cases.values() if case.statements]
    if not reviewed:
        return {}
    by_share = all(case.scores_share for case in reviewed)
    graded = [id for id, case in cases.items() if case.is_graded]
    rubric = {
        "judges": ["work"],
        "after_checks": True,
        "instructions": _INSTRUCTIONS,
        "criteria": {"success": _ALL, **({"score": _SHARE} if by_share else {})},
        **({"tasks": graded} if len(graded) < len(cases) else {}),
    }
    primary = f"review:{_RUBRIC}/work/{'score' if by_share else 'success'}/judge"
    return {"review": {"rubrics": {_RUBRIC: rubric}}, "analysis": {"primary": primary}}
