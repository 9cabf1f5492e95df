"""What an operator can ask of a review or an audit."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sealrun.base.records import Digest, digest_of, now
from sealrun.errors import InputError
from sealrun.evidence.catalog import Catalog
from sealrun.evidence.journals.review_entries import Imported, Kind, MadeBy
from sealrun.gateway.client import Gateway
from sealrun.judging.blind.packets import DECIDED
from sealrun.judging.blind.reviewer_page import page
from sealrun.judging.blind.sheets import blank_sheet, read_filled
from sealrun.judging.review_state import ReviewState
from sealrun.review.model_reviewers import ModelReviewers
from sealrun.review.review_run import ReviewRun, open_review
from sealrun.study.manifest.values import NAME_PATTERN
from sealrun.study.reading.text import read_start
from sealrun.supervisor.calls.scratch import RunFolder, Scratch
from sealrun.supervisor.consent import Consent
from sealrun.supervisor.running.throttle import Throttle


class Sheet(NamedTuple):
    """A filled-in sheet to import, and who filled it in."""

    path: Path
    reviewer: str
    made_by: MadeBy


@dataclass(frozen=True)
class Request:
    """The options of one `review` or `audit` command."""

    kind: Kind
    added: Path | None = None
    export: Path | None = None
    sheet: Sheet | None = None
    keep_open: bool = False
    # Seal it without asking any more.
    close: bool = False
    consent: Consent = field(default_factory=Consent)


class Ended(NamedTuple):
    """How a `review` or `audit` command left things."""

    run: str
    # Null if the review is still open, and then `pause` says why unless that was asked for.
    bundle: Digest | None
    pause: str | None = None
    # Why a review that was sealed has not one verdict.
    empty: str | None = None


def review(
    catalog: Catalog, scratch: Scratch, ref: str, request: Request, say: Callable[[str], None]
) -> Ended:
    """Open or continue a review of a sealed run, and seal it unless it pauses or is to stay open.

    Raises InputError if the run is open, or if a sheet or the terms cannot be used.
    """
    named = catalog.find_stored(ref)
    run = named.run.id
    if catalog.is_open(run):
        raise InputError(f"Run {run} is open. Resume or abandon it before its {request.kind}.")
    folder = RunFolder(scratch, run, digest_of(f"{named.run_digest} {request.kind}".encode()))
    throttle = Throttle(say)
    with folder.held(), Gateway(folder.gateway_log, throttle.note) as gateway:
        review_run = open_review(
            catalog.find(run),
            scratch,
            request.kind,
            request.added,
            request.consent,
            may_open=request.sheet is None,
        )
        reviewers = ModelReviewers(review_run, folder, scratch.host, gateway, throttle)
        reviewers.collect_open()
        _warn_of_leaks(review_run, say)
        if request.export:
            _export(review_run, request.export, say)
        if request.sheet:
            _import(review_run, request.sheet, say)
        if request.export or request.keep_open:
            return Ended(run, None)
        if request.close:
            reviewers.give_up_open()
        elif review_run.state.closed is None:
            _require_a_reviewer(review_run.state)
            if pause := reviewers.ask_all(say):
                return Ended(run, None, pause)
        bundle = review_run.seal(catalog)
        folder.remove()
    return Ended(run, bundle, empty=_why_empty(review_run.state))


def _why_empty(state: ReviewState) -> str | None:
    verdicts = [verdict for judgment in state.judgments() for verdict in judgment.verdicts.values()]
    if any(verdict.value is not None for verdict in verdicts):
        return None
    if reasons := Counter(verdict.reason for verdict in verdicts):
        return f"every verdict is UNKNOWN, most often because {reasons.most_common(1)[0][0]}"
    # An audit's rules need no reviewer.
    if state.terms.kind != "review":
        return None
    left_out = (why for built in state.packet_index.by_rubric.values() for why in built.left_out.values())
    if not state.packets and DECIDED in left_out:
        return None
    return "nobody was asked" if state.packets else "no episode has an answer that its rubrics cover"


def _require_a_reviewer(state: ReviewState) -> None:
    if state.terms.kind == "review" and not (state.reviewers or state.imports):
        raise InputError(
            "The review is open, and has no reviewer. Hand its packets out with --export DIR; "
            "or seal it with --close, and name model reviewers with --with."
        )


def _warn_of_leaks(review_run: ReviewRun, say: Callable[[str], None]) -> None:
    leaks = (leak for built in review_run.state.packet_index.by_rubric.values() for leak in built.leaks)
    for text in dict.fromkeys(leak.text for leak in leaks if not leak.masked):
        say(f"warning: {text!r} in some packets could reveal the arm. `mask_leaks: true` hides it.")


def _export(review_run: ReviewRun, folder: Path, say: Callable[[str], None]) -> None:
    study, state = review_run.evidence.study, review_run.state
    scripted = any(map(study.is_scripted, study.actors))
    files = {
        folder / "packets.html": page(state.packets, state.rubrics, scripted),
        folder / "sheet.csv": blank_sheet(state.packets, state.rubrics),
    }
    if taken := [path for path in files if path.exists()]:
        raise InputError(f"{taken[0]} exists, and may hold someone's work. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        path.write_bytes(data)
    say(f"Wrote {len(state.packets):,} packets to {' and '.join(map(str, files))}.")


def _import(review_run: ReviewRun, sheet: Sheet, say: Callable[[str], None]) -> None:
    state, data = review_run.state, read_start(sheet.path)
    if not re.fullmatch(NAME_PATTERN, sheet.reviewer) or len(sheet.reviewer) > 100:
        raise InputError(f"{sheet.reviewer!r} cannot be a reviewer's name. Use letters, digits and _ . + -.")
    if any((each.reviewer, each.sheet) == (sheet.reviewer, digest_of(data)) for each in state.imports):
        say(f"This review already has that sheet from {sheet.reviewer}.")
        return
    if state.knows(sheet.reviewer):
        raise InputError(f"This review already has a reviewer {sheet.reviewer}. Give another name.")
    judged = read_filled(data, sheet.path.name, state.packets, state.rubrics)
    if not judged:
        raise InputError(f"{sheet.path} has no verdict in it. Fill it in, and save it as CSV.")
    with review_run.evidence.objects.batch() as batch:
        digest = batch.put(data)
    review_run.record(Imported(at=now(), reviewer=sheet.reviewer, made_by=sheet.made_by, sheet=digest))
    verdicts = [verdict.value for by_criterion in judged.values() for verdict in by_criterion.values()]
    say(
        f"Imported {sheet.reviewer}'s verdicts on {len(judged):,} of {len(state.packets):,} packets. "
        f"UNKNOWN: {verdicts.count(None):,} of {len(verdicts):,}."
    )
