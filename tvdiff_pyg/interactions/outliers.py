"""Stray dates and outsized accounts, which must not move what all the other rows decide."""

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions.sorting import Integers, Mask, starts_a_run


def now_and_span(times: NDArray[np.float64] | None) -> tuple[float, float]:
    """The latest time, and the seconds from the first hundredth of the rows up to it.

    Strays are the few rows at either end that a gap parts from the rest: one longer than both a
    hundredth of the span and ten ordinary gaps.
    """
    if times is None or not len(times):
        return 0.0, 1.0
    times = times if (times[1:] >= times[:-1]).all() else np.sort(times)
    few = min(max(5, len(times) // 200), len(times) // 5)
    first, last = few, len(times) - 1 - few
    if gaps := int(starts_a_run(times[first : last + 1]).sum()) - 1:
        longest = (times[last] - times[first]) * max(0.01, 10 / gaps)
    else:
        longest = np.inf
    first -= int(np.cumprod(np.diff(times[: first + 1])[::-1] <= longest).sum())
    last += int(np.cumprod(np.diff(times[last:]) <= longest).sum())
    return float(times[last]), float(times[last] - times[max(first, len(times) // 100)]) or 1.0


def outsized(degree: Integers, guests: Mask | None = None) -> Mask:
    """A mask of the users who have far more rows than the busy ones, and enough to matter."""
    active = degree[degree > 0 if guests is None else (degree > 0) & ~guests]
    if not len(active):
        return np.zeros(len(degree), bool)
    typical, busy = np.quantile(active, [0.5, 0.99], method="lower")
    is_outsized: Mask = degree > max(min(8 * busy, 100 * typical), 100, active.sum() / 200)
    return is_outsized
