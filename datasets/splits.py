"""Choosing the test pairs. Each split takes distinct pairs sorted by user, and marks some."""

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.interactions import Integers, Interactions, Mask
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings


def mark_test_pairs(rows: Interactions, settings: DataSettings) -> Mask:
    users = rows.pairs[0]
    if settings.split == "none":
        return np.zeros(len(rows), dtype=bool)
    if settings.split == "random":
        return random_split(users, settings.test_share, settings.split_seed)
    if rows.times is None:
        raise DataError(f"The {settings.split} split needs times, and this data has none.")
    if settings.split == "time":
        return time_split(rows.times, settings.test_share)
    return leave_last_out(users, rows.times, settings.split_seed)


def random_split(users: Integers, share: float, seed: int) -> Mask:
    """A share of each user's pairs, to the nearest whole number, but never all of them."""
    wanted = np.floor(np.bincount(users) * share + 0.5).astype(np.int64)
    keys = users.astype(np.uint64) << np.uint64(32) | _lots(len(users), seed)
    return _last_of_each_user(users, np.argsort(keys, kind="stable"), wanted)


def leave_last_out(users: Integers, times: NDArray[np.float64], seed: int) -> Mask:
    """The latest pair of each user who has two or more. Lots are drawn among equal times."""
    return _last_of_each_user(users, np.lexsort((_lots(len(users), seed), times, users)), 1)


def time_split(times: NDArray[np.float64], share: float) -> Mask:
    """Everything from one moment on: the moment that comes nearest to the share."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        raise DataError(
            f"All pairs have the same time. Check {option('time_col')}, or use "
            f"{option('split', 'random')}."
        )
    later = len(times) - np.cumsum(counts[:-1])
    is_test: Mask = times > moments[np.abs(later - share * len(times)).argmin()]
    return is_test


def _lots(count: int, seed: int) -> NDArray[np.uint64]:
    # A bit generator's raw stream, unlike a Generator's, is the same under every NumPy.
    return np.random.PCG64(seed).random_raw(count) >> np.uint64(32)


def _last_of_each_user(users: Integers, order: Integers, wanted: Integers | int) -> Mask:
    degrees = np.bincount(users)
    first_held_out = np.cumsum(degrees) - np.minimum(wanted, degrees - 1)
    is_test = np.empty(len(users), dtype=bool)
    is_test[order] = np.arange(len(users)) >= first_held_out[users]
    return is_test
