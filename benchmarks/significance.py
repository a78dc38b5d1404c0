"""How often compare's test finds a difference that is not there, and one that is.

The noise is measured from runs of one model that differ only in their seed, and then simulated:

    tvdiff-pyg compare lastfm --models tvdiff --seeds 5
    python -m benchmarks.significance experiments/lastfm/tvdiff-seed*
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_heading, print_row
from tvdiff_pyg.experiments.jobs.job import load_per_user
from tvdiff_pyg.experiments.statistics.significance import SIGNIFICANCE_LEVEL, Values, estimate


@dataclass(frozen=True)
class Noise:
    """A figure's three parts: the user's own, the seed's, and what is left."""

    users: np.ndarray
    residuals: np.ndarray
    """Measured values to draw from, since they are far from normal."""
    seed_deviation: float

    def draw(self, seeds: int, chance: np.random.Generator) -> Values:
        shifts = chance.normal(0, self.seed_deviation, (seeds, 1))
        return self.users + shifts + chance.choice(self.residuals, (seeds, len(self.users)))

    def variance(self, seeds: int) -> float:
        """What a row adds to the variance of a difference on the same users."""
        return (self.seed_deviation**2 + self.residuals.var() / len(self.users)) / seeds


def measure_noise(values: Values) -> Noise:
    seeds, users = values.shape
    by_seed = values.mean(axis=1, keepdims=True)
    residuals = (values - values.mean(axis=0) - by_seed + values.mean()).ravel()
    residuals *= np.sqrt(values.size / ((seeds - 1) * (users - 1)))
    seed_variance = max(by_seed.var(ddof=1) - residuals.var() / users, 0)
    return Noise(values.mean(axis=0), residuals, float(np.sqrt(seed_variance)))


def share_found(noise: Noise, seeds: int, trials: int, errors: float = 0) -> float:
    """The share of findings, when two rows differ by this many standard errors."""
    chance, gap = np.random.default_rng(seeds), errors * np.sqrt(2 * noise.variance(seeds))
    pairs = ((noise.draw(seeds, chance) + gap, noise.draw(seeds, chance)) for _ in range(trials))
    return _share_found(pairs)


def share_found_against_closed_form(noise: Noise, seeds: int, trials: int) -> float:
    """The hardest case for few seeds: a rival with no seed, as good but for a few users' luck."""
    chance, users = np.random.default_rng(seeds), len(noise.users)
    luck = np.sqrt(0.1 * noise.variance(seeds) * users)
    pairs = (
        (noise.draw(seeds, chance), noise.users + chance.normal(0, luck, (1, users)))
        for _ in range(trials)
    )
    return _share_found(pairs)


def _share_found(pairs: Iterable[tuple[Values, Values]]) -> float:
    return float(np.mean([estimate(*pair).p_value() < SIGNIFICANCE_LEVEL for pair in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", nargs="+", type=Path, help="at least two seeds of one model")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed-deviation", type=float, help="instead of the measured one")
    arguments = parser.parse_args()
    if len(arguments.runs) < 2:
        parser.error("the noise can only be measured from two runs or more")

    values = np.stack([load_per_user(run)["ndcg@20"] for run in arguments.runs])
    noise, trials = measure_noise(values), arguments.trials
    print(
        f"NDCG@20 of {values.shape[1]:,} users is {values.mean(axis=1).round(4).tolist()}. The "
        f"standard deviation is {noise.seed_deviation:.5f} for a seed's own effect, and "
        f"{noise.residuals.std():.4f} for one user under one seed.\n"
    )
    if arguments.seed_deviation is not None:
        noise = replace(noise, seed_deviation=arguments.seed_deviation)

    print_heading("Seeds", "A against A", "Against an equal closed form", "Four errors apart")
    for seeds in (2, 3, 5):
        cases = (
            share_found(noise, seeds, trials),
            share_found_against_closed_form(noise, seeds, trials),
            share_found(noise, seeds, trials, errors=4),
        )
        print_row(str(seeds), *(f"{share:.1%}" for share in cases))


if __name__ == "__main__":
    main()
