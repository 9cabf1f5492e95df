"""Simulates studies, and measures the false positives, coverage and power of sealrun's own comparisons."""

import argparse
import math
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist

from sealrun.analysis.pairing import Pair, clustered
from sealrun.analysis.power import detectable
from sealrun.analysis.signflip import LEVEL, Flipped, sign_flip

MOST_FALSE_POSITIVES = 0.06
AIMED_COVERAGE = 0.93
# The share of an outcome's variance that lies in its cluster: in the cluster itself, and in its arm there.
SHARED, OWN = 0.4, 0.4
NORMAL = NormalDist()

# Draws one study of so many clusters; and the true difference.
Scenario = tuple[Callable[[random.Random, int], list[Pair]], float]


def latent(rng: random.Random, sizes: Sequence[int]) -> Iterator[tuple[str, float, float]]:
    """Standard normal pairs. Within a cluster and arm, they correlate by 0.8."""
    for cluster, size in enumerate(sizes):
        shared = rng.gauss(0, SHARED**0.5)
        centres = [shared + rng.gauss(0, OWN**0.5) for _ in range(2)]
        for _ in range(size):
            arm, baseline = (rng.gauss(centre, (1 - SHARED - OWN) ** 0.5) for centre in centres)
            yield str(cluster), arm, baseline


def binary(base: float, gain: float, size: int = 1) -> Scenario:
    """`size` is the pairs in a cluster, or 0 for unequal clusters."""
    arm_cut, base_cut = NORMAL.inv_cdf(base + gain), NORMAL.inv_cdf(base)

    def draw(rng: random.Random, clusters: int) -> list[Pair]:
        sizes = [size or rng.choice((1, 1, 2, 4, 12)) for _ in range(clusters)]
        return [Pair(name, arm < arm_cut, baseline < base_cut) for name, arm, baseline in latent(rng, sizes)]

    return draw, gain


def skewed(ratio: float) -> Scenario:
    """Log-normal with a mean of 1 in the baseline, like tokens or seconds."""

    def draw(rng: random.Random, clusters: int) -> list[Pair]:
        pairs = latent(rng, [1] * clusters)
        return [Pair(name, ratio * math.exp(a - 0.5), math.exp(b - 0.5)) for name, a, b in pairs]

    return draw, ratio - 1


def studies(label: str, scenario: Scenario, clusters: int, count: int) -> Iterator[Flipped]:
    rng = random.Random(f"{label} {clusters}")
    for _ in range(count):
        yield sign_flip([cluster.difference for cluster in clustered(scenario[0](rng, clusters))])


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(title: str, first: str, columns: Sequence[int]) -> None:
    print(f"\n{title}\n")
    row(first, *columns)
    row(*["---"] * (len(columns) + 1))


def false_positives(count: int) -> float:
    scenarios = {
        "Binary 0.5, 5 pairs a cluster": binary(0.5, 0, size=5),
        "Binary 0.5, unequal clusters": binary(0.5, 0, size=0),
        "Skewed": skewed(1),
    }
    columns, highest = (4, 6, 8, 12, 20, 50, 100), 0.0
    head("False positives at the 5% level", "Clusters", columns)
    for label, scenario in scenarios.items():
        rates = [sum(t.p <= LEVEL for t in studies(label, scenario, n, count)) / count for n in columns]
        row(label, *(f"{rate:.1%}" for rate in rates))
        highest = max(highest, *rates)
    return highest


def coverage(count: int) -> None:
    scenarios = {
        "Binary 0.1 to 0.2": binary(0.1, 0.1),
        "Binary 0.5 to 0.6": binary(0.5, 0.1),
        "Binary 0.9 to 0.95": binary(0.9, 0.05),
        "Binary 0.9 to 0.8": binary(0.9, -0.1),
        "Binary 0.9 to 0.9": binary(0.9, 0),
        "Binary 0.5 to 0.6, unequal clusters": binary(0.5, 0.1, size=0),
        "Skewed, mean 1 to 1.5": skewed(1.5),
        "Skewed, mean 1 to 3": skewed(3),
    }
    columns = (6, 10, 20, 50, 100)
    head("Coverage of the intervals given / mean width / studies with none", "Clusters", columns)
    for label, scenario in scenarios.items():
        cells = []
        for clusters in columns:
            tests = studies(label, scenario, clusters, count)
            given = [(t.low, t.high) for t in tests if t.low is not None and t.high is not None]
            covered = sum(low <= scenario[1] <= high for low, high in given) / len(given)
            width = sum(high - low for low, high in given) / len(given)
            rate = f"{covered:.1%}" if covered >= AIMED_COVERAGE else f"**{covered:.1%}**"
            cells.append(f"{rate} / {width:.2f} / {1 - len(given) / count:.0%}")
        row(label, *cells)


def power(count: int) -> None:
    columns = (6, 7, 8, 10, 20, 100)
    head("The effect that `plan` calls detectable / how often it is found", "Clusters", columns)
    for arms in (1, 4):
        cells = []
        for clusters in columns:
            effect, rng = detectable(clusters, arms), random.Random(f"power {arms} {clusters}")
            tests = (sign_flip([rng.gauss(effect or 0, 1) for _ in range(clusters)]) for _ in range(count))
            cells.append(
                f"{effect} / {sum(t.p * arms <= LEVEL for t in tests) / count:.0%}" if effect else "none"
            )
        row(f"{arms} compared", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=4000, help="for each cell of false positives")
    count = parser.parse_args().studies
    if count < 100:
        parser.error("--studies must be at least 100")
    highest = false_positives(count)
    coverage(count // 2)
    power(count // 4)
    if highest > MOST_FALSE_POSITIVES:
        sys.exit(f"False positives reached {highest:.1%}, over the limit of {MOST_FALSE_POSITIVES:.0%}.")


if __name__ == "__main__":
    main()
