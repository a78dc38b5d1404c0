"""Rows that cannot be used, and users and items with too few pairs."""

import time
from collections import Counter

import numpy as np

from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.sorting import Mask
from tvdiff_pyg.settings import DataSettings

_CLOCK_ERROR = 24 * 3600
"""How far ahead a time can be merely through its zone."""


def drop_impossible_times(source: SourceRows, known_time: float = np.inf) -> None:
    """``known_time`` is an earlier time of the same clock. If it is past, the clock is ours."""
    if source.rows.timestamp is None:
        return
    source.drop(~np.isfinite(source.rows.timestamp), "no time")
    latest = time.time() + _CLOCK_ERROR
    is_ahead = source.rows.timestamp > latest
    if known_time <= latest or 2 * is_ahead.sum() <= len(source):
        source.drop(is_ahead, "time in the future")
    else:
        source.notes.append("Most times are in the future, so they were taken as another clock's.")


def minimums(settings: DataSettings) -> list[tuple[int, str]]:
    """For users and then items, the least degree and the reason for dropping those below it."""
    users, items = settings.min_user_items, settings.min_item_users
    return [
        (users, f"user with fewer than {users} items"),
        (items, f"item with fewer than {items} users"),
    ]


def core(rows: Interactions, settings: DataSettings) -> tuple[Mask, Mask, Counter[str]]:
    """Drop sparse users and items in turn, until those that remain meet both minimums.

    Returns the masks of those users and items, and the pairs that were lost, by reason.
    """
    pairs, lost, before = rows.settled().merged(), Counter[str](), None
    while before != len(pairs):
        before = len(pairs)
        for side, (least, reason) in enumerate(minimums(settings)):
            is_sparse = (np.bincount(pairs.pairs[side]) < least)[pairs.pairs[side]]
            if count := int(is_sparse.sum()):
                lost[reason] += count
                pairs = pairs[~is_sparse]
    return *pairs.used(), lost
