"""The study's verdict in a few plain sentences."""

from collections.abc import Iterator

from sealrun.analysis.records import Analysed, Comparison, Design, Difference, Effect, Finding, Verdict
from sealrun.analysis.verdict import MOST_NEEDED
from sealrun.base.wording import all_of, counted, first_few
from sealrun.report.content.figures import amount, as_judged, interval, interval_name, lacking, times
from sealrun.scoring.document import Results, Tally

_UNITS = {"cluster": "group", "profile": "profile", "task": "task", "repetition": "repetition"}


def answer(document: Results, analysed: Analysed) -> str:
    """Every claim in it is read from the verdict and the findings, and none is computed here."""
    primary = [each for each in analysed.comparisons if each.primary and each.difference is not None]
    verdict, design = analysed.verdict, analysed.design
    lead = next((each for each in primary if verdict and each.arm == verdict.arm), None)
    if verdict is None or lead is None:
        sentences = [_not_compared(document, analysed)]
    elif why := _why_no_verdict(document, design):
        sentences = [f"there is no verdict, since {why}", f"arm {lead.arm} has {_figures(lead, design)}"]
    else:
        sentences = [*_of_factors(analysed), *_of_arm(verdict, lead, design, len(primary))]
        sentences += [] if analysed.effects else _of_others([e for e in primary if e is not lead], design)
    if look := document.stopped_at_look:
        sentences.append(f"the run stopped at look {look} of {design.looks}, as planned")
    sentences[0] = "with a scripted model, " * document.scripted + sentences[0]
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in sentences)


def _why_no_verdict(document: Results, design: Design) -> str | None:
    reasons = {
        "a trial is no result of the study": document.diagnostic,
        "the run is still open": document.state == "open",
        "the run was abandoned": document.abandoned is not None,
        "the study is exploratory": design.exploratory,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _not_compared(document: Results, analysed: Analysed) -> str:
    if len(document.arms) > 1:
        waiting = any(arm.answered for arm in document.arms.values())
        why = "no review has scored a pair of answers" if waiting else "no pair of episodes has both values"
        return f"there is no comparison of {analysed.design.primary!r}, because {why}"
    ((name, arm),) = document.arms.items()
    caveats = {
        "in a trial that is no result of the study, ": document.diagnostic,
        "so far, ": document.state == "open",
        "in an abandoned run, ": document.abandoned is not None,
    }
    opening = "".join(text for text, holds in caveats.items() if holds)
    return f"{opening}the only arm, {name}, {outcomes_in_words(arm)}, with none to compare it to"


def outcomes_in_words(arm: Tally) -> str:
    """Such as "passed 2 of 3 episodes". One with no verdict is named apart, and is never among the 3."""
    scored = arm.passed + arm.failed
    apart = {
        f"{arm.answered:,} answered with no pass or fail": arm.answered and arm.passed,
        f"{arm.error:,} ended in an error": arm.error,
        f"{arm.pending:,} did not finish": arm.pending,
    }
    rest = all_of([text for text, holds in apart.items() if holds]) if any(apart.values()) else ""
    if arm.answered and not arm.passed:
        # A review has the last word here, so "passed 0" would mislead.
        done = f"answered {arm.answered:,} of {counted(arm.answered + arm.failed, 'episode')}"
    elif scored:
        done = f"passed {arm.passed:,} of {counted(scored, 'scored episode' if rest else 'episode')}"
    else:
        return f"has no scored episode ({rest})"
    return f"{done} (another {rest})" if rest else done


def _of_arm(verdict: Verdict, lead: Comparison, design: Design, arms: int) -> Iterator[str]:
    who, these = f"arm {lead.arm}" + f", one of {arms}," * (arms > 1), _these(design)
    is_narrow, others = verdict.scope == "these_tasks", _others(design)
    shown = verdict.on_these_tasks if is_narrow else verdict.in_general
    if verdict.kind == "no_difference":
        size, where = _margin(verdict, lead), f" on {these}" * is_narrow
        what = f"makes no difference of {size} or more{where}"
        if shown != "unknown":
            what = f"makes a {'gain' if shown == 'helps' else 'loss'}{where}, but of under {size}"
        yield f"{who} {what}"
    elif verdict.kind != "unknown":
        yield f"{who} {verdict.kind}" + f" on {these}" * is_narrow
    elif verdict.on_these_tasks != "unknown":
        yield f"{who} {verdict.on_these_tasks} on {these}"
        yield f"whether that carries over to {others} is not yet shown"
    else:
        yield f"whether {who} helps or hurts is not yet shown" + (
            f" on {these}" if is_narrow else f", even on {these}"
        )
    yield f"it has {_figures(lead, design)}"
    if is_narrow:
        yield f"the study claims nothing about {others}"
    elif verdict.kind != "unknown" and verdict.on_these_tasks != shown:
        yield f"a test of {these} alone " + (
            "is not settled"
            if verdict.on_these_tasks == "unknown"
            else f"shows that it {verdict.on_these_tasks}"
        )
    elif shown != "unknown" and verdict.kind == shown:
        yield (
            f"that holds on {these}, and for {others} like them"
            if not design.one_chain
            else f"that holds on {these}"
        )
    if verdict.kind == "unknown":
        yield _next_step(verdict, lead, design)


def _these(design: Design) -> str:
    tasks = "this task" if design.tasks == 1 else f"these {design.tasks:,} tasks"
    if design.cluster_by == "profile":
        return f"{tasks} and profiles"
    return f"{tasks} as they were run" if design.one_chain else tasks


def _others(design: Design) -> str:
    return "further repetitions" if design.one_chain else "others"


def _margin(finding: Finding, each: Difference) -> str:
    margin = finding.margin or 0
    return f"{margin:.0%}" if finding.relative else amount(margin, each.is_share, True).removeprefix("+")


def _figures(lead: Comparison, design: Design) -> str:
    means = f"{amount(lead.arm_mean, lead.is_share)} against {amount(lead.baseline_mean, lead.is_share)}"
    label = f"{lead.label[:-1]}; " if lead.label.endswith(")") else f"{lead.label} ("
    missing = f", with {text}" if (text := lacking(lead)) else ""
    units = counted(lead.clusters, _UNITS[design.cluster_by])
    return f"{means} for {lead.baseline} in {label}{_size(lead)}; {units}){missing}"


def _size(difference: Difference) -> str:
    each = as_judged(difference)
    bounds = f"{interval_name(each)} {found}" if (found := interval(each)) else "no interval"
    if each.ratio is not None:
        return f"typically {times(each.ratio)}; {bounds}"
    return f"{amount(each.difference, each.is_share, True)}; {bounds}"


def _next_step(verdict: Verdict, lead: Comparison, design: Design) -> str:
    if verdict.blocked_by_missing:
        return "the missing values are what leaves it open, and `sealrun retry` runs errored episodes again"
    more = verdict.more_tasks or 1
    if more + lead.clusters >= MOST_NEEDED or (verdict.margin is None and not lead.difference):
        advice = ", unless `analysis.margin` says what is too small to matter" * (verdict.margin is None)
        return f"no feasible number of tasks would settle it{advice}"
    if verdict.scope == "these_tasks":
        return f"about {times(1 + more / lead.clusters)} the repetitions would settle it"
    return f"about {counted(more, 'more ' + _UNITS[design.cluster_by])} would settle it"


def _of_others(others: list[Comparison], design: Design) -> list[str]:
    """No arm that is shown to differ is hidden behind the lead."""
    return [f"arm {e.arm} {claim}" for e in others if e.finding and (claim := _claim(e.finding, design))]


def _of_factors(analysed: Analysed) -> Iterator[str]:
    found = [(each, each.finding) for each in analysed.effects if each.finding]
    for each, finding in found:
        if claim := _claim(finding, analysed.design):
            yield f"factor {each.factor} {claim} ({_size(each)})"
    rest: list[tuple[Effect, Finding]] = [pair for pair in found if not _claim(pair[1], analysed.design)]
    if idle := [(each, finding) for each, finding in rest if finding.kind == "no_difference"]:
        names = first_few([each.factor for each, _ in idle], 7)
        yield f"no difference of {_margin(idle[0][1], idle[0][0])} or more comes from {names}"
    if unsettled := [each.factor for each, finding in rest if finding.kind == "unknown"]:
        yield f"the effect of {first_few(unsettled, 7)} is not yet shown"
    if found:
        yield "each factor is judged on all arms, and a single arm only against the baseline"


def _claim(finding: Finding, design: Design) -> str | None:
    if finding.kind in ("helps", "hurts"):
        return finding.kind + f" on {_these(design)}" * (finding.scope == "these_tasks")
    if finding.kind == "unknown" != finding.on_these_tasks:
        return f"{finding.on_these_tasks} on {_these(design)}, which is not yet shown for {_others(design)}"
    return None
