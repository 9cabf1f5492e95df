"""The study's verdict as one paragraph, with its statistics."""

from collections.abc import Iterator, Mapping

from sealrun.analysis.methods.signflip import LEAST_CLUSTERS
from sealrun.analysis.records import Analysed, Comparison, Design, Difference, Effect, Finding, Verdict
from sealrun.analysis.verdict import MOST_NEEDED
from sealrun.base.wording import all_of, counted
from sealrun.report.content.figures import amount, as_judged, interval, interval_name, lacking, p_value, times
from sealrun.report.content.triggers import seldom_loaded
from sealrun.scoring.document import Results, Tally

_UNITS = {"cluster": "group", "profile": "profile", "task": "task", "repetition": "repetition"}


def answer(document: Results, analysed: Analysed) -> str:
    """Every claim in it is read from the verdict and the findings, and none is computed here."""
    primary = [each for each in analysed.comparisons if each.primary and each.difference is not None]
    verdict, design = analysed.verdict, analysed.design
    lead = next((each for each in primary if verdict and each.arm == verdict.arm), None)
    if analysed.verdicts and primary:
        sentences = list(_of_groups(document, analysed, {each.arm: each for each in primary}))
    elif verdict is None or lead is None:
        sentences = [not_compared(document, analysed)]
    elif why := why_no_verdict(document, design):
        sentences = [f"there is no verdict, since {why}", f"arm {lead.arm} has {_figures(lead, design)}"]
    else:
        sentences = [*of_factors(analysed), *_of_arm(verdict, lead, design, len(document.arms) - 1)]
        sentences += [] if analysed.effects else _of_others([e for e in primary if e is not lead], design)
        if verdict.kind == "unknown" and not analysed.effects:
            sentences.append(next_step(verdict, lead, design))
        sentences += _of_decision(analysed)
    sentences += seldom_loaded(document)
    if look := document.stopped_at_look:
        is_settled = (verdict and verdict.kind != "unknown") or (analysed.decision and analysed.decision.met)
        if analysed.verdicts:
            is_settled = all(each.kind != "unknown" for each in analysed.verdicts)
        why = "that settled it" if is_settled else "going on was unlikely to change that"
        sentences.append(f"the run stopped at planned look {look} of {design.looks}, since {why}")
    sentences[0] = "with a scripted model, " * document.scripted + sentences[0]
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in sentences)


def _of_groups(document: Results, analysed: Analysed, primary: Mapping[str, Comparison]) -> Iterator[str]:
    """A sentence for every arm, so that none stands for the others. `primary` are those with values."""
    design, count = analysed.design, len(analysed.verdicts)
    if why := why_no_verdict(document, design):
        yield f"there is no verdict, since {why}"
        yield from (f"arm {arm} has {_figures(each, design)}" for arm, each in primary.items())
        return
    label = next(iter(primary.values())).label
    corrected = f", and the {count} verdicts are corrected for their number" * (count > 1)
    yield f"each arm is compared with its own baseline in {label}{corrected}"
    for verdict in analysed.verdicts:
        against = f"against {verdict.baseline}, "
        if (each := primary.get(verdict.arm)) is None:
            yield f"{against}arm {verdict.arm} has no verdict, because no pair of episodes has both values"
            continue
        claim = claim_of(verdict, each, design)
        said = f"arm {each.arm} {claim}" if claim else f"whether {each.arm} helps or hurts is not yet shown"
        yield f"{against}{said} ({'; '.join(filter(None, (_size(each), lacking(each))))})"
    still_open = [each for each in analysed.verdicts if each.kind == "unknown" and each.arm in primary]
    if nearest := min(still_open, key=lambda each: each.more_tasks or 0, default=None):
        yield f"for {nearest.arm}, {next_step(nearest, primary[nearest.arm], design)}"
    if design.scope == "these_tasks" or design.one_chain:
        yield "the study claims nothing about other tasks"
    yield from _of_decision(analysed)


def _of_decision(analysed: Analysed) -> Iterator[str]:
    if decision := analysed.decision:
        how = ", by its estimate only" * decision.by_estimate_only
        yield f"the decision rule is {'met' if decision.met else 'not met'}{how}"


def why_no_verdict(document: Results, design: Design) -> str | None:
    reasons = {
        "a trial is no result of the study": document.diagnostic,
        "the run is still open": document.state == "open",
        "the run was abandoned": document.abandoned is not None,
        "the study is exploratory": design.exploratory,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def not_compared(document: Results, analysed: Analysed) -> str:
    if len(document.arms) > 1:
        waiting = any(episode.status == "answered" for episode in document.episodes)
        why = "no review has scored a pair of answers" if waiting else "no pair of episodes has both values"
        # Other arms may have their pairs, and the reason is then that of the rule's arm alone.
        has_others = any(each.primary and each.difference is not None for each in analysed.comparisons)
        whose = f" for arm {analysed.verdict.arm}" if has_others and analysed.verdict else ""
        why = why.replace("of episodes", "of its episodes") if whose else why
        return f"there is no comparison of {analysed.design.primary!r}{whose}, because {why}"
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
    who, these = f"arm {lead.arm}" + f", one of {arms}," * (arms > 1), these_tasks(design)
    is_general = verdict.scope == "general" and not design.one_chain
    if verdict.kind != "unknown":
        yield f"{who} {claim_of(verdict, lead, design)}"
    elif verdict.on_these_tasks != "unknown":
        yield f"{who} {verdict.on_these_tasks} on {these}"
        yield (
            "whether that carries over to others is not yet shown"
            if is_general
            else "by how much is not yet shown"
        )
    else:
        yield f"whether {who} helps or hurts is not yet shown{', even' * is_general} on {these}"
    yield f"it has {_figures(lead, design)}"
    if not is_general:
        yield "the study claims nothing about other tasks"
    elif verdict.kind != "unknown" and verdict.on_these_tasks != "unknown":
        yield f"a test of {these} alone shows that it {verdict.on_these_tasks} there"
    elif verdict.kind != "unknown":
        yield f"a test of {these} alone shows no direction"


def claim_of(finding: Finding, each: Difference, design: Design) -> str:
    """What is shown of an arm or a factor, with the tasks that it is shown for. Empty if nothing is."""
    is_narrow = finding.scope == "these_tasks"
    where = f" on {these_tasks(design)}" * (is_narrow or design.one_chain)
    shown = finding.on_these_tasks if is_narrow else finding.in_general
    if finding.kind == "no_difference" and shown != "unknown":
        return (
            f"makes a {'gain' if shown == 'helps' else 'loss'}{where}, but of under {_margin(finding, each)}"
        )
    if finding.kind == "no_difference":
        return f"makes no difference of {_margin(finding, each)} or more{where}"
    if finding.kind != "unknown":
        return finding.kind + where
    if finding.on_these_tasks != "unknown":
        return f"{finding.on_these_tasks} on {these_tasks(design)}, which is not yet shown for others"
    return ""


def these_tasks(design: Design) -> str:
    if design.one_chain:
        return "this chain of tasks"
    tasks = "this task" if design.tasks == 1 else f"these {design.tasks:,} tasks"
    return tasks + " with these profiles" * (design.cluster_by == "profile")


def _margin(finding: Finding, each: Difference) -> str:
    margin = finding.margin or 0
    return (
        f"{margin:.0%}"
        if finding.ratio is not None
        else amount(margin, each.is_share, True).removeprefix("+")
    )


def _figures(lead: Comparison, design: Design) -> str:
    lead = as_judged(lead)
    means = f"{amount(lead.arm_mean, lead.is_share)} against {amount(lead.baseline_mean, lead.is_share)}"
    label = f"{lead.label[:-1]}; " if lead.label.endswith(")") else f"{lead.label} ("
    missing = f", with {text}" if (text := lacking(lead)) else ""
    units = counted(lead.clusters, _UNITS[design.cluster_by])
    return f"{means} for {lead.baseline} in {label}{_size(lead)}; {units}){missing}"


def _size(difference: Difference) -> str:
    each = as_judged(difference)
    bounds = f"{interval_name(each)} {found}" if (found := interval(each)) else "no interval"
    found_in = each.finding
    is_shown = found_in and found_in.kind in ("helps", "hurts")
    if found_in and is_shown and (found_in.low or 0) <= 0 <= (found_in.high or 0):
        bounds = f"p {p_value(found_in.p)} for the direction, but the size is not yet shown: {bounds}"
    if each.ratio is not None:
        return f"typically {times(each.ratio)}; {bounds}"
    return f"{amount(each.difference, each.is_share, True)}; {bounds}"


def next_step(verdict: Verdict, lead: Comparison, design: Design) -> str:
    if verdict.blocked_by_missing:
        return "the missing values are what leaves it open, and `sealrun retry` runs errored episodes again"
    more = verdict.more_tasks or 1
    if verdict.ratio is not None and verdict.arm_mean is not None and verdict.baseline_mean:
        total = verdict.arm_mean / verdict.baseline_mean
        is_outside = not (lead.ratio_low or 0) <= total <= (lead.ratio_high or total)
        if is_outside or (verdict.ratio - 1) * (total - 1) < 0:
            return f"the total is {times(total)}, unlike the typical task, so look at the costliest tasks"
    if verdict.low is None and more == 1 and lead.clusters > LEAST_CLUSTERS:
        return f"a measure with no bounds has no interval where {lead.reason}"
    if more + lead.clusters >= MOST_NEEDED:
        advice = ", unless `analysis.margin` says what is too small to matter" * (verdict.margin is None)
        return f"no feasible number of tasks would settle it{advice}"
    if verdict.scope == "these_tasks":
        return f"about {1 + more / lead.clusters:,.1f} times the repetitions would settle it"
    return f"about {counted(more, 'more ' + _UNITS[design.cluster_by])} would settle it"


def _of_others(others: list[Comparison], design: Design) -> list[str]:
    """No arm that is shown to differ is hidden behind the lead."""
    return [
        f"arm {e.arm} {claim_of(e.finding, e, design)}" for e in others if e.finding and _differs(e.finding)
    ]


def _differs(finding: Finding) -> bool:
    """Whether its claim names a direction."""
    is_general = finding.scope == "general" and finding.kind != "unknown"
    return (finding.in_general if is_general else finding.on_these_tasks) != "unknown"


def of_factors(analysed: Analysed) -> Iterator[str]:
    rest: dict[str, list[Effect]] = {}
    for each in analysed.effects:
        if each.finding and _differs(each.finding):
            yield f"factor {each.factor} {claim_of(each.finding, each, analysed.design)} ({_size(each)})"
        elif each.finding:
            rest.setdefault(claim_of(each.finding, each, analysed.design), []).append(each)
    for claim, found in rest.items():
        who = ("each of the factors " if len(found) > 1 else "factor ") + all_of(
            [each.factor for each in found]
        )
        more = min(each.finding.more_tasks or 1 for each in found if each.finding)
        wanted = counted(more, "more " + _UNITS[analysed.design.cluster_by])
        yield f"{who} {claim or f'is not yet settled, which would take about {wanted} or more'}"
