"""Which rows test, by the settings, and what to tell the user of the cut."""

from collections.abc import Collection

import numpy as np

from tvdiff_pyg.datasets.files.times import format_moment, parse_moment
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.interactions import splits
from tvdiff_pyg.interactions.sorting import Mask
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted


def require_splittable(source: SourceRows, settings: DataSettings) -> None:
    if settings.repeats and settings.split in ("random", "items"):
        raise SettingsError(
            f"{option('repeats', True)} asks what a user has again later, which "
            f"{option('split', settings.split)} cannot test. Use {option('split', 'time')} or "
            f"{option('split', 'leave-last-out')}."
        )
    has_turns = settings.ordered or not source.numbered or source.rows.order_key is not None
    is_untimed = settings.needs_times and source.rows.timestamp is None
    if is_untimed and (settings.split == "time" or not has_turns):
        raise DataError(f"The {settings.split} split needs times, and this data has none.")


def find_test_period(source: SourceRows, settings: DataSettings) -> tuple[float, float]:
    """From ``test_from`` on, or else the ``fold``-th latest share of the distinct pairs."""
    rows = source.rows.had()
    assert rows.timestamp is not None
    if settings.test_from is not None:
        start = parse_moment(settings.test_from, settings)
        first, last = (rows.timestamp if settings.repeats else rows.timestamp[rows.is_first])[
            [0, -1]
        ]
        if not first < start <= last:
            raise DataError(
                f"{option('test_from', settings.test_from)} leaves nothing to "
                f"{'train' if start <= first else 'test'} on. The pairs run from "
                f"{format_moment(first)} to {format_moment(last)}.{source.account()}"
            )
        return start, np.inf
    times, fold = splits.deciding_times(rows), settings.fold or 1
    start = splits.start_of_latest(times, fold * settings.test_share * len(times))
    if start == np.inf:
        raise DataError(
            f"All pairs have the same time. Check {option('time_col')}, or use "
            f"{option('split', 'random')}.{source.account()}"
        )
    if fold == 1:
        return start, np.inf
    if start == (
        end := splits.start_of_latest(times, (fold - 1) * settings.test_share * len(times))
    ):
        raise DataError(
            f"Window {fold} is empty, since the pairs have too few different times. Use fewer "
            f"windows, or a larger {option('test_share')}."
        )
    return start, end


def mark_test_rows(
    source: SourceRows, settings: DataSettings, start: float, catalogued: Collection[str]
) -> Mask:
    """``start`` is that of the test period, if the split goes by time."""
    rows, share, seed = source.rows, settings.test_share, settings.split_seed
    if settings.split == "random":
        return splits.at_random(rows, share, seed)
    if settings.split == "leave-last-out":
        return splits.last_of_each_user(rows)
    if settings.split == "items":
        had = np.flatnonzero(rows.had().used()[1])
        items = np.array([item for item in had if source.item_ids[item] in catalogued])
        if len(items) < 2:
            raise DataError(
                f"{option('split', 'items')} needs two catalogue items that have a pair."
            )
        is_test = splits.of_some_items(rows, items, share, seed)
        hidden = len(np.unique(rows.item[is_test]))
        source.notes.append(f"Hid {counted(hidden, 'item')} from training.")
        return is_test
    if settings.split == "time":
        source.notes.append(f"The test period starts at {format_moment(start)}.")
        return splits.from_moment(rows, start)
    return np.zeros(len(rows), bool)
