"""Choosing the test rows."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files.times import format_moment, parse_moment
from tvdiff_pyg.datasets.rows import Integers, Mask, Rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings


class Period(NamedTuple):
    """The test rows' times: from ``start``, and before ``end``."""

    start: float
    end: float


def find_test_period(pairs: Rows, every_row: Rows, settings: DataSettings) -> Period:
    """From ``test_from`` on, or else the ``fold``-th latest share of the distinct pairs."""
    assert pairs.times is not None
    if settings.test_from is not None:
        start = parse_moment(settings.test_from, settings)
        first, last = pairs.times.min(), pairs.times.max()
        if settings.repeats and every_row.times is not None:
            last = every_row.times.max()
        if not first < start <= last:
            raise DataError(
                f"{option('test_from', settings.test_from)} leaves nothing to "
                f"{'train' if start <= first else 'test'} on. The pairs run from "
                f"{format_moment(first)} to {format_moment(last)}."
            )
        return Period(start, np.inf)
    fold, share = settings.fold or 1, settings.test_share
    start = start_of_latest(pairs.times, fold * share)
    end = start_of_latest(pairs.times, (fold - 1) * share) if fold > 1 else np.inf
    if start == end:
        raise DataError(
            f"Window {fold} is empty, since the pairs have too few different times. Use fewer "
            f"windows, or a larger {option('test_share')}."
        )
    return Period(start, end)


def start_of_latest(times: NDArray[np.float64], share: float) -> float:
    """The moment from which on there comes nearest to a share of the times."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        raise DataError(
            f"All pairs have the same time. Check {option('time_col')}, or use "
            f"{option('split', 'random')}."
        )
    later = len(times) - np.cumsum(counts[:-1])
    return float(moments[1 + np.abs(later - share * len(times)).argmin()])


def from_last_pair(pairs: Rows, rows: Rows, seed: int) -> Mask:
    """The rows of each user's latest distinct pair, and the repeats of others that follow it."""
    assert pairs.times is not None
    assert rows.times is not None
    is_last = leave_last_out(pairs.pairs[0], pairs.times, seed)
    cuts = np.full(len(pairs.user_ids), np.inf)
    cuts[pairs.pairs[0, is_last]] = pairs.times[is_last]
    is_later: Mask = rows.times > cuts[rows.pairs[0]]
    return np.isin(rows.keys(), pairs.keys()[is_last]) | is_later


def last_event(rows: Rows, seed: int) -> Mask:
    """Each user's last row, whether or not it is a repeat, with its copies of the same moment."""
    assert rows.times is not None
    events, event = np.unique(np.vstack([rows.pairs, rows.times]), axis=1, return_inverse=True)
    return leave_last_out(events[0].astype(np.int64), events[2], seed)[event.ravel()]


def random_split(users: Integers, share: float, seed: int) -> Mask:
    """A share of each user's pairs, to the nearest whole number, but never all of them.

    The pairs are distinct, and sorted by user.
    """
    wanted = np.floor(np.bincount(users) * share + 0.5).astype(np.int64)
    keys = users.astype(np.uint64) << np.uint64(32) | _lots(len(users), seed)
    return _last_of_each_user(users, np.argsort(keys, kind="stable"), wanted)


def hidden_items(pairs: Rows, described: Collection[str], share: float, seed: int) -> Integers:
    """A share of the items that have both a pair and a row in the catalogue."""
    items = np.array(
        [item for item in np.unique(pairs.pairs[1]) if pairs.item_ids[item] in described]
    )
    if len(items) < 2:
        raise DataError(f"{option('split', 'items')} needs two catalogue items that have a pair.")
    count = np.clip(np.floor(share * len(items) + 0.5), 1, len(items) - 1)
    return items[_lots(len(items), seed).argsort(kind="stable")[: int(count)]]


def leave_last_out(users: Integers, times: NDArray[np.float64], seed: int) -> Mask:
    """The latest pair of each user who has two or more. Lots are drawn among equal times."""
    return _last_of_each_user(users, np.lexsort((_lots(len(users), seed), times, users)), 1)


def _lots(count: int, seed: int) -> NDArray[np.uint64]:
    # A bit generator's raw stream, unlike a Generator's, is the same under every NumPy.
    return np.random.PCG64(seed).random_raw(count) >> np.uint64(32)


def _last_of_each_user(users: Integers, order: Integers, wanted: Integers | int) -> Mask:
    degrees = np.bincount(users)
    first_held_out = np.cumsum(degrees) - np.minimum(wanted, degrees - 1)
    is_test = np.empty(len(users), dtype=bool)
    is_test[order] = np.arange(len(users)) >= first_held_out[users]
    return is_test
