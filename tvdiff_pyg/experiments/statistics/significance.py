"""Paired t-tests over users, with a correction for multiple comparisons."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import stats

SIGNIFICANCE_LEVEL = 0.05
_K = TypeVar("_K")
Values = NDArray[np.floating[Any]]


def paired_t_test(first: Values, second: Values) -> float:
    """The two-sided p of a paired t-test."""
    differences = first - second
    if len(differences) < 2 or not differences.any():
        return 1.0
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    if error == 0:
        return 0.0
    return float(2 * stats.t.sf(abs(differences.mean()) / error, len(differences) - 1))


def holm_correction(p_values: Mapping[_K, float]) -> dict[_K, float]:
    """Holm's step-down correction, which bounds the chance of any false finding."""
    corrected, floor = {}, 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        floor = corrected[key] = max(floor, min(1.0, (len(p_values) - rank) * p_values[key]))
    return corrected


def compare_with_best(rows: Mapping[str, Values]) -> tuple[str, dict[str, float]]:
    """The row with the highest mean, and each other row's corrected p against it.

    The correction counts every pair of rows, since the best is known only after looking at all.
    """
    best = max(rows, key=lambda label: float(rows[label].mean()))
    pairs = holm_correction(
        {frozenset((a, b)): paired_t_test(rows[a], rows[b]) for a, b in combinations(rows, 2)}
    )
    return best, {label: pairs[frozenset((label, best))] for label in rows if label != best}
