"""The tables of the manual's page on statistics. Each cell gives its text, and the targets that it missed."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from benchmarks.calibration.studies import Design, Draw, costs, pairs, passes, rare_ruin, simulate
from sealrun.analysis.decision import decide
from sealrun.analysis.methods.signflip import flip_test
from sealrun.analysis.power import BETWEEN, POWER, WITHIN, detectable_on_these_tasks, detectable_share
from sealrun.analysis.records import Finding
from sealrun.analysis.sample import Sample
from sealrun.analysis.verdict import arm_findings, findings
from sealrun.study.frozen.looks import LEVEL


class Measured(NamedTuple):
    """One cell."""

    text: str
    missed: Sequence[str] = ()


class Table(NamedTuple):
    """By row, what measures each cell, given the number of studies."""

    title: str
    columns: Sequence[object]
    rows: dict[str, list[Callable[[int], Measured]]]


SIZES = (4, 10, 20, 50, 200)
LEVEL_ARMS = passes(lambda arm: 0)
FIVE_ARMS: dict[str, Any] = {"arms": {name: {} for name in ("base", "b", "c", "d", "new")}}
SECTIONS = [f"s{number}" for number in range(7)]


def _gaining(gain: float, erring: float = 0) -> Draw:
    return passes(lambda arm: gain * (arm == "new"), erring)


def _keys(repetitions: int = 1, **analysis: object) -> dict[str, Any]:
    return {"repetitions": repetitions, "analysis": analysis}


def _guard(repetitions: int = 1, **analysis: object) -> dict[str, Any]:
    return _keys(repetitions, decision={"arm": "new", "max_loss": 0.1}, **analysis)


def _share(flags: Iterable[bool]) -> float:
    found = list(flags)
    return sum(found) / len(found)


def _too_often(what: str, rate: float, count: int) -> list[str]:
    """Above 5% by more than three standard errors."""
    return [f"{what} {rate:.1%}"] * (rate > LEVEL + 3 * math.sqrt(LEVEL * (1 - LEVEL) / count))


def _errors(name: str, design: Design, truth: float, tasks: int, count: int) -> Measured:
    """`truth` is the last arm's difference. With none, any claim is false. Otherwise it is at the margin."""
    wrong, missed = [], []
    for sample, _ in simulate(name, design, tasks, count):
        found, decision = arm_findings(sample), decide(sample)
        claims = {claim for each in found.values() for claim in (each.in_general, each.on_these_tasks)}
        own = found["new"]
        is_cleared = own.kind in ("helps", "no_difference") or bool(decision and decision.met)
        wrong.append(is_cleared if truth else claims != {"unknown"})
        missed.append(own.low is not None and own.high is not None and not own.low <= truth <= own.high)
    rates = _share(wrong), _share(missed)
    faults = [*_too_often("wrong", rates[0], count), *_too_often("not covered", rates[1], count)]
    return Measured(f"{rates[0]:.1%} / {1 - rates[1]:.1%}", faults)


def _error_table(title: str, designs: dict[str, tuple[Design, float]]) -> Table:
    rows: dict[str, list[Callable[[int], Measured]]] = {
        name: [partial(_errors, name, *case, tasks) for tasks in SIZES] for name, case in designs.items()
    }
    return Table(title, ["Tasks", *SIZES], rows)


def _power(tasks: int, repetitions: int, gain: float, count: int) -> Measured:
    flipped, found = [], []
    for sample, _ in simulate("power", Design(_gaining(gain), _keys(repetitions)), tasks, count):
        (contrast,) = sample.arms(sample.observed["passed"].measure)
        flipped.append(flip_test(sample.estimate("passed", contrast, False).values).above <= LEVEL / 2)
        found.append(arm_findings(sample)["new"])
    general, narrow = _found(found, "helps")
    return Measured(f"{_share(flipped):.0%} / {general:.0%} / {narrow:.0%}")


def _found(found: Sequence[Finding], direction: str) -> tuple[float, float]:
    return _share(e.in_general == direction for e in found), _share(
        e.on_these_tasks == direction for e in found
    )


def _planned(tasks: int, repetitions: int, count: int) -> Measured:
    """With as many pairs that disagree as `plan` assumes."""
    gains = (
        detectable_share(tasks, repetitions, LEVEL),
        detectable_on_these_tasks(tasks * repetitions, 1, LEVEL),
    )
    texts, missed = [], []
    for place, gain in enumerate(each or 1 for each in gains):
        disagreeing = min(1.0, BETWEEN + WITHIN + gain**2)
        loss = max(0.0, (disagreeing - gain) / 2)
        studies = simulate("plan", Design(pairs(gain + loss, loss), _keys(repetitions)), tasks, count)
        rate = _found([arm_findings(sample)["new"] for sample, _ in studies], "helps")[place]
        texts.append(f"{gain * 100:.0f} points: {rate:.0%}")
        missed += [f"found {rate:.0%}"] * (rate < POWER - 3 * math.sqrt(POWER * (1 - POWER) / count))
    return Measured(" / ".join(texts), missed)


def _looks(win: float, loss: float, count: int) -> Measured:
    """With one look and with five, on the same outcomes. It takes more studies to tell the two apart."""
    power, saved, count = [], 0.0, 4 * count
    for looks in (1, 5):
        ends = list(simulate("looks", Design(pairs(win, loss), _keys(looks=looks)), 100, count))
        power.append(_share(arm_findings(sample)["new"].in_general == "helps" for sample, _ in ends))
        saved = 1 - math.fsum(share for _, share in ends) / count
    cost = power[0] - power[1]
    missed = [f"lost {cost:.1%} of power"] * (cost > 0.05)
    missed += [f"saved {saved:.0%}"] * (win - loss > 0.39 and saved < 0.5)
    return Measured(f"{power[0]:.1%} / {power[1]:.1%} / {saved:.0%}", missed)


def _factors(tasks: int, count: int) -> Measured:
    """One section of seven is worth 15 points. Both designs have eight arms."""

    def effect(sample: Sample) -> Finding:
        return findings(sample, sample.factors(sample.observed["passed"].measure))["s4"]

    crossed = Design(
        passes(lambda arm: 0.15 * ("s4" in arm.split("+"))),
        {"factors": {name: {"files": name} for name in SECTIONS}},
    )
    left_out = Design(passes(lambda arm: 0.15 * (arm != "s4")), {"arms": {a: {} for a in ("all", *SECTIONS)}})
    ours = _found([effect(sample) for sample, _ in simulate("factors", crossed, tasks, count)], "helps")
    theirs = _found(
        [arm_findings(each)["s4"] for each, _ in simulate("out", left_out, tasks, count)], "hurts"
    )
    missed = ["not twice as often"] * (ours[0] < 2 * theirs[0])
    return Measured(f"{theirs[0]:.0%} / {ours[0]:.0%} / {ours[1]:.0%}", missed)


def tables() -> dict[str, Table]:
    narrow = {"scope": "these_tasks"}
    cost_guard = _keys(primary="seconds", decision={"max_loss": 1, "relative": True})
    power_cases = [(50, 1, 0.2), (5, 10, 0.2), (10, 5, 0.2), (20, 5, 0.15), (50, 5, 0.1)]
    plan_cases = [(10, 1), (20, 5), (40, 1), (40, 10), (100, 1)]
    rates = [
        (0.15, 0.15),
        (0.05, 0.05),
        (0.2, 0.1),
        (0.35, 0.18),
        (0.25, 0.1),
        (0.275, 0.075),
        (0.45, 0.05),
    ]
    return {
        "level": _error_table(
            "Level arms: any claim of a difference / coverage",
            {
                "No ties": (Design(pairs(0.5, 0.5)), 0),
                "70% ties": (Design(pairs(0.15, 0.15)), 0),
                "96% ties": (Design(pairs(0.02, 0.02)), 0),
                "All ties": (Design(pairs(0, 0)), 0),
                "5 repetitions": (Design(LEVEL_ARMS, _keys(5)), 0),
                "Half of one arm's failures are errors": (Design(_gaining(0, erring=0.5)), 0),
                "5 arms": (Design(LEVEL_ARMS, FIVE_ARMS), 0),
                "5 looks": (Design(LEVEL_ARMS, _keys(looks=5)), 0),
                "5 arms, 5 looks": (Design(LEVEL_ARMS, FIVE_ARMS | _keys(looks=5)), 0),
                "`these_tasks`, 3 repetitions, 5 looks": (Design(LEVEL_ARMS, _keys(3, looks=5, **narrow)), 0),
                "Log-normal time": (Design(costs(1), _keys(primary="seconds")), 0),
            },
        ),
        "margin": _error_table(
            "An arm at a guard's margin: the guard is met, or the verdict is `helps` or `no_difference` / "
            "coverage",
            {
                "No ties": (Design(pairs(0.45, 0.55), _guard()), -0.1),
                "Breaks one task in ten": (Design(pairs(0, 0.1), _guard()), -0.1),
                "The same, skewed by 5 repetitions": (Design(rare_ruin(-0.1), _guard(5)), -0.1),
                "The same, with a relative margin": (
                    Design(pairs(0, 0.1), _keys(decision={"max_loss": 0.1, "relative": True})),
                    -0.1,
                ),
                "Half of its failures are errors": (Design(_gaining(-0.1, erring=0.5), _guard()), -0.1),
                "5 looks": (Design(pairs(0.02, 0.12), _guard(looks=5)), -0.1),
                "Log-normal time, doubled": (Design(costs(2), cost_guard), 1),
            },
        ),
        "power": Table(
            "Power: a sign-flip test over tasks, which guarantees no coverage / in general / on these tasks",
            [
                "Tasks x repetitions, gain",
                *(f"{n} x {r}, {gain * 100:.0f} points" for n, r, gain in power_cases),
            ],
            {"Found": [partial(_power, *case) for case in power_cases]},
        ),
        "plan": Table(
            "What `plan` calls detectable, and how often it is found: in general / on these tasks",
            ["Tasks x repetitions", *(f"{n} x {r}" for n, r in plan_cases)],
            {"Found": [partial(_planned, *case) for case in plan_cases]},
        ),
        "looks": Table(
            "100 tasks: a gain is shown with one look / with five / episodes that five save",
            ["Wins, losses", *(f"{win:.1%}, {loss:.1%}".replace(".0", "") for win, loss in rates)],
            {"Found": [partial(_looks, *case) for case in rates]},
        ),
        "factors": Table(
            "One useful section of seven: leaving one out / factors, in general / factors, on these tasks",
            ["Tasks", 40, 80],
            {"Found": [partial(_factors, tasks) for tasks in (40, 80)]},
        ),
    }
