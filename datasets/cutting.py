"""Filtering rows, and cutting them into those that train and those that test.

The minimum counts and the splits go by distinct pairs. Where a pair's later rows matter too, they
wait aside and then follow their pair.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tvdiff_pyg.datasets import splits
from tvdiff_pyg.datasets.files.times import format_moment
from tvdiff_pyg.datasets.rows import REPEAT, Mask, Rows
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted

_CLOCK_ERROR = 24 * 3600
"""How far ahead a time can be merely through its zone."""


class Parts(NamedTuple):
    """Both have the same ids. They have times only if no test row is before a training row."""

    train: Rows
    test: Rows


def split_rows(name: str, rows: Rows, settings: DataSettings, catalogued: Sequence[str]) -> Parts:
    """Split by the settings. ``rows`` is left with the distinct pairs and the whole account."""
    if settings.repeats and settings.split in ("random", "items"):
        raise SettingsError(
            f"{option('repeats', True)} asks what a user has again later, which "
            f"{option('split', settings.split)} cannot test. Use {option('split', 'time')} or "
            f"{option('split', 'leave-last-out')}."
        )
    has_clock = rows.times is not None and settings.split in ("time", "none")
    every_row = _filter(name, rows, settings)
    try:
        if settings.split == "time":
            every_row, is_test = _split_by_time(rows, every_row, settings)
        else:
            every_row = _following(rows, every_row)
            is_test = _mark_test_rows(rows, every_row, settings, catalogued)
    except DataError as error:
        raise DataError(f"{error}{rows.account()}") from None
    if settings.split != "none" and not is_test.any():
        rows.notes.append("No user has enough items to spare one, so there are no test pairs.")
    train, test = every_row[~is_test], every_row[is_test]
    if settings.repeats:  # a pair on both sides is a test pair, and so was not dropped
        rows.dropped[REPEAT] -= int(test.distinct().among(train).sum())
    return _parts(train, test, has_clock)


def with_given_test(
    name: str, rows: Rows, test: Rows, settings: DataSettings, catalogued: Sequence[str]
) -> Parts:
    """Filter the training rows, and keep the test pairs that a model of them could predict."""
    has_times = rows.times is not None
    every_row = _filter(name, rows, settings)
    rows.item_ids = list(dict.fromkeys([*rows.item_ids, *catalogued]))
    train = _following(rows, every_row)
    test.keep_weighted()
    test.adopt_ids(rows.user_ids, rows.item_ids)
    test.merge_repeats()
    if not settings.repeats:
        test.drop(test.among(rows), "also a training pair")
    if not len(test):
        raise DataError(f"No test pair is left.{test.account()}")
    rows.dropped.update({f"test: {reason}": count for reason, count in test.dropped.items()})
    rows.notes += [f"Test file: {note}" for note in test.notes if note not in rows.notes]
    if has_times and train.times is not None and test.times is not None:
        return _parts(train, test.in_order(), has_clock=test.times.min() >= train.times.max())
    return _parts(train, test, has_clock=False)


def drop_unusable(rows: Rows, known_time: float = np.inf) -> None:
    """Drop the rows whose weight or time is missing or impossible.

    ``known_time`` is an earlier time of the same clock. If it is past, the clock is ours.
    """
    rows.keep_weighted()
    if rows.times is not None:
        rows.drop(~np.isfinite(rows.times), "no time")
        latest = time.time() + _CLOCK_ERROR
        is_ahead = rows.times > latest
        if known_time <= latest or 2 * is_ahead.sum() <= len(rows):
            rows.drop(is_ahead, "time in the future")
        else:
            rows.notes.append(
                "Most times are in the future, so they were taken as another clock's."
            )


def keeps_every_row(rows: Rows, settings: DataSettings) -> bool:
    """Whether a pair's later rows tell a model anything."""
    return settings.is_ordered or settings.repeats or rows.weights is not None


def _parts(train: Rows, test: Rows, has_clock: bool) -> Parts:
    if not has_clock:
        train.times = test.times = None
    return Parts(train, test)


def _filter(name: str, rows: Rows, settings: DataSettings) -> Rows:
    """Leave the distinct pairs that meet the minimum counts, and return the rows set aside."""
    drop_unusable(rows)
    if settings.is_ordered and rows.times is None:
        _order_by_line(rows, settings)
    if not rows.numbered:
        rows.renumber()
    every_row = rows.in_order() if keeps_every_row(rows, settings) else rows
    rows.merge_repeats()
    if _has_minimums(settings):
        rows.keep_core(settings.min_user_items, settings.min_item_users)
        if not _counts_the_past_alone(settings):
            rows.renumber()
    if not len(rows):
        raise DataError(f"No interaction is left in {name}.{rows.account()}")
    return every_row


def _order_by_line(rows: Rows, settings: DataSettings) -> None:
    if settings.split == "time" or (rows.numbered and not settings.ordered):
        raise DataError(f"The {settings.split} split needs times, and this data has none.")
    rows.times = np.arange(len(rows), dtype=np.float64)
    rows.notes.append("There are no times, so each user's items are taken in the order given.")


def _following(pairs: Rows, every_row: Rows) -> Rows:
    """The rows of the pairs that are left, under their numbers."""
    if every_row is pairs:
        return pairs
    every_row.adopt_ids(pairs.user_ids, pairs.item_ids)
    has_all = len(pairs) + pairs.dropped[REPEAT] == len(every_row) + every_row.dropped.total()
    return every_row if has_all else every_row[every_row.among(pairs)]


def _mark_test_rows(
    pairs: Rows, rows: Rows, settings: DataSettings, catalogued: Sequence[str]
) -> Mask:
    seed = settings.split_seed
    if settings.split == "none":
        return np.zeros(len(rows), dtype=bool)
    if settings.split == "items":
        hidden = splits.hidden_items(pairs, set(catalogued), settings.test_share, seed)
        pairs.notes.append(f"Hid {counted(len(hidden), 'item')} from training.")
        return np.isin(rows.pairs[1], hidden)
    if settings.split == "leave-last-out":
        if settings.repeats:
            return splits.last_event(rows, seed)
        return splits.from_last_pair(pairs, rows, seed)
    is_test = splits.random_split(pairs.pairs[0], settings.test_share, seed)
    return is_test if rows is pairs else rows.among(pairs[is_test])


def _split_by_time(pairs: Rows, every_row: Rows, settings: DataSettings) -> tuple[Rows, Mask]:
    start, end = splits.find_test_period(pairs, _following(pairs, every_row), settings)
    assert pairs.times is not None
    pairs.drop(pairs.times >= end, "after the test window")
    if _counts_the_past_alone(settings):
        _keep_core_before(pairs, start, settings)
        if not pairs.numbered:
            pairs.renumber()
    elif _has_minimums(settings):
        pairs.notes.append(
            "The minimum counts include the test period, which flatters the figure. With "
            f"{option('test_from', format_moment(start))}, training rows must meet them alone."
        )
    rows = _following(pairs, every_row)
    assert rows.times is not None
    rows = rows[rows.times < end] if end < np.inf else rows
    assert rows.times is not None
    is_test = rows.times >= start
    pairs.notes.append(f"The test period starts at {format_moment(start)}.")
    is_late = rows.used()[0]
    is_late[rows.pairs[0][~is_test]] = False
    if late := int(is_late.sum()):
        pairs.notes.append(f"The test period has {counted(late, 'user')} with no earlier pair.")
    return rows, is_test


def _keep_core_before(pairs: Rows, start: float, settings: DataSettings) -> None:
    """Otherwise a sparse item's presence in training would tell that it has a future."""
    assert pairs.times is not None
    is_past = pairs.times < start
    past = pairs[is_past]
    past.keep_core(settings.min_user_items, settings.min_item_users)
    pairs.keep(~is_past | pairs.among(past))
    pairs.dropped += past.dropped
    if not len(past):
        raise DataError(f"No pair is left before {format_moment(start)}.")


def _has_minimums(settings: DataSettings) -> bool:
    return settings.min_user_items > 1 or settings.min_item_users > 1


def _counts_the_past_alone(settings: DataSettings) -> bool:
    return settings.test_from is not None or settings.fold is not None
