"""Every split: the test, the validation rows and the earlier windows.

Each gives a mask of the log's later rows, for :meth:`Window.cut`. Only the split by items ever cuts
an order in two.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions.log import Interactions
from tvdiff_pyg.interactions.outliers import outsized
from tvdiff_pyg.interactions.sorting import Integers, Mask, sort_stably, starts_a_run
from tvdiff_pyg.interactions.windows import Window

_VALIDATION_SHARE = 0.1
_EARLIER_WINDOWS = 4


def validation_rows(rows: Interactions, seed: int, last_only: bool = False) -> Mask:
    """About a tenth of the rows, cut as a test of such rows is.

    Args:
        rows: The rows before any test.
        seed: Seeds a cut that is random.
        last_only: Take only each user's last row, or last order.
    """
    had = rows.had()
    if rows.cold_start:
        return of_some_items(rows, np.unique(had.item), _VALIDATION_SHARE, seed + 1)
    if rows.timestamp is not None:
        times = deciding_times(had, with_repeats=rows.repeats)
        return from_moment(rows, start_of_latest(times, _VALIDATION_SHARE * len(times)))
    if rows.ordered:
        unit, owner = _successive_orders(had) or (np.arange(len(had)), had.user)
        is_held = _latest_of_each_user(owner, 0 if last_only else _VALIDATION_SHARE)[unit]
        return _with_returns(rows, is_held, in_turn=True)
    unit, owner = _orders(had) or _pairs(had)
    lots = _lots(len(owner), seed + 1)
    highest = np.zeros(rows.shape[0], lots.dtype)
    np.maximum.at(highest, owner, lots)
    spare = np.flatnonzero((lots < highest[owner]) | _has_one_each(had, owner))
    held = spare[lots[spare].argsort(kind="stable")[: round(_VALIDATION_SHARE * len(owner))]]
    return _with_returns(rows, np.isin(unit, held, kind="table"))


def earlier_windows(window: Window) -> Iterator[Window]:
    """With times, the few windows of about the same size that come before this one."""
    if window.past.timestamp is None:
        return
    size = len(deciding_times(window.wanted))
    for _ in range(_EARLIER_WINDOWS):
        times = deciding_times(window.past.had(), with_repeats=window.past.repeats)
        is_later = from_moment(window.past, start_of_latest(times, size))
        if not is_later.any():
            return
        window = Window.cut(window.past, is_later)
        yield window


def deciding_times(rows: Interactions, with_repeats: bool = False) -> NDArray[np.float64]:
    """The times by which a cut is placed: each pair's first, but no guest's or outsized user's."""
    assert rows.timestamp is not None
    counts = np.ones(len(rows), bool) if with_repeats else rows.is_first
    has_no_say = outsized(np.bincount(rows.user[counts], minlength=rows.shape[0]), rows.guests)
    if rows.guests is not None and not rows.guests[rows.user].all():
        has_no_say |= rows.guests
    return rows.timestamp[counts & ~has_no_say[rows.user] if has_no_say.any() else counts]


def start_of_latest(times: NDArray[np.float64], count: float) -> float:
    """The moment from which on there come nearest to ``count`` times, but never all of them.

    It is infinite if all are equal.
    """
    if not len(times):
        return np.inf
    at = int(np.clip(len(times) - count, 0, len(times) - 1))
    reached = np.partition(times, at)[at]
    following = times.min(where=times > reached, initial=np.inf)
    moments = [float(moment) for moment in (reached, following) if times.min() < moment < np.inf]
    return min(moments, key=lambda moment: abs((times >= moment).sum() - count), default=np.inf)


def from_moment(rows: Interactions, moment: float) -> Mask:
    """The rows from a moment on, and the rest of their orders. It is empty if that is all."""
    log = rows.log
    assert log.timestamp is not None
    is_later: Mask = log.timestamp >= moment
    if log.order is not None:
        # A return may bear its purchase's order, which does not make that order a later one.
        is_had = np.True_ if log.quantity is None else log.quantity > 0
        is_later |= is_had & np.isin(log.order, log.order[is_later & is_had], kind="table")
    return is_later & ~is_later.all()


def last_of_each_user(rows: Interactions) -> Mask:
    """Each user's last order, or with none, their last item. The rows' own order breaks ties."""
    had = rows.had()
    if orders := _successive_orders(had):
        unit, owner = orders
        return _with_returns(rows, _latest_of_each_user(owner)[unit], in_turn=True)
    is_event = had.is_first
    if rows.repeats:
        is_event = np.ones(len(had), bool)
        if had.timestamp is not None:  # a row's copies of the same moment go with it
            keys = had.keys()
            places = sort_stably(keys)
            is_event[places] = starts_a_run(keys) | starts_a_run(had.timestamp[places])
    is_last = np.zeros(len(had), bool)
    is_last[is_event] = _latest_of_each_user(had.user[is_event])
    return _with_returns(rows, _from_then_on(had.user, is_last), in_turn=True)


def at_random(rows: Interactions, share: float, seed: int) -> Mask:
    """A share of each user's orders or else pairs, to the nearest whole number, but never all."""
    had = rows.had()
    unit, owner = _orders(had) or _pairs(had)
    if _has_one_each(had, owner):
        owner = np.zeros_like(owner)
    keys = _lots(len(owner), seed).view(np.int64)
    keys |= np.left_shift(owner, 32, dtype=np.int64)
    degree = np.bincount(owner)
    wanted = np.minimum(np.floor(degree * share + 0.5).astype(np.int64), degree - 1)
    highest_kept = np.sort(keys)[degree.cumsum() - wanted - 1]
    is_held: Mask = keys > highest_kept[owner]
    return _with_returns(rows, is_held[unit])


def of_some_items(rows: Interactions, items: Integers, share: float, seed: int) -> Mask:
    """All rows of a share of these items: at least one of them, but never all."""
    count = min(max(np.floor(share * len(items) + 0.5), 1), len(items) - 1)
    hidden = items[_lots(len(items), seed).argsort(kind="stable")[: int(count)]]
    return np.isin(rows.log.item, hidden)


def _pairs(rows: Interactions) -> tuple[Integers, Integers]:
    """Each row's pair, numbered by user and then item, and each pair's user."""
    keys = rows.keys()
    if (keys[1:] > keys[:-1]).all():
        return np.arange(len(rows), dtype=np.int32), rows.user
    places, is_new = sort_stably(keys), starts_a_run(keys)
    pair = np.empty(len(rows), np.int32)
    pair[places] = is_new.cumsum(dtype=np.int32) - 1
    return pair, rows.user[places[is_new]]


def _orders(rows: Interactions) -> tuple[Integers, Integers] | None:
    """Each row's order, and each order's user."""
    if rows.order is None:
        return None
    owner = np.zeros(rows.order.max(initial=-1) + 1, rows.pairs.dtype)
    owner[rows.order] = rows.user
    return rows.order, owner


def _successive_orders(rows: Interactions) -> tuple[Integers, Integers] | None:
    """The orders, unless nobody has two: in a log of sessions, what is last is a click."""
    orders = _orders(rows)
    return None if orders is None or _has_one_each(rows, orders[1]) else orders


def _has_one_each(rows: Interactions, owner: Integers) -> bool:
    return rows.order is not None and bool(np.bincount(owner).max(initial=0) <= 1)


def _latest_of_each_user(owner: Integers, share: float = 0) -> Mask:
    """Each user's last entry, or a ``share`` of their entries, but never all of them."""
    degree = np.bincount(owner)
    wanted = np.minimum((degree * share).round().clip(min=1), degree - 1)
    users = owner.astype(np.int64)
    places, is_held = sort_stably(users), np.empty(len(owner), bool)
    is_held[places] = np.arange(len(owner)) >= (degree.cumsum() - wanted)[users]
    return is_held


def _from_then_on(user: Integers, marked: Mask) -> Mask:
    """Each user's rows from their first marked one on."""
    start = np.full(user.max(initial=0) + 1, len(user))
    np.minimum.at(start, user[marked], np.flatnonzero(marked))
    return np.arange(len(user)) >= start[user]


def _with_returns(rows: Interactions, is_held: Mask, in_turn: bool = False) -> Mask:
    """Spread a mask of what was had to the log's returns, by their turn or else by their pair."""
    log = rows.log
    if log.quantity is None:
        return is_held
    is_had, mask = log.quantity > 0, np.zeros(len(log), bool)
    mask[is_had] = is_held
    if in_turn:
        follows = _from_then_on(log.user, mask)
    else:
        follows = log.among(log[mask]) & ~log.among(log[is_had & ~mask])
    return mask | follows & ~is_had


def _lots(count: int, seed: int) -> NDArray[np.uint64]:
    # A bit generator's raw stream, unlike a Generator's, is the same under every NumPy.
    return np.random.PCG64(seed).random_raw(count) >> np.uint64(32)
