"""Telling which of a file's rows a run already has, however the file writes their times."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files.times import format_moment
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions.sorting import Mask
from tvdiff_pyg.options import option
from tvdiff_pyg.text import counted

Times = NDArray[np.float64]
Keys = NDArray[np.int64]

_DAY = 86_400
_SERIAL_OF_1970 = 25_569
"""A spreadsheet counts days from the end of 1899."""
_LEAST_DATE = 1e8
"""A smaller time counts something else than Unix seconds."""
_LONGEST_PAUSE = 5 * 365 * _DAY
_ZONE_STEP, _WIDEST_ZONE = 900, 14 * 3600


def on_the_clock_of(old: Times, new: Times, name: str, zone: str | None) -> Times:
    """The new times in the old ones' unit. Either may be a spreadsheet's days."""
    present = new[np.isfinite(new)]
    if not len(present):
        return new
    ours, theirs = np.median(old), np.median(present)
    if (ours < _LEAST_DATE) == (theirs < _LEAST_DATE):
        return new
    if theirs < _LEAST_DATE and _is_near(old, _seconds_of(theirs)):
        return _in_zone(_seconds_of(new), zone) if zone else _seconds_of(new)
    if ours < _LEAST_DATE and _is_near(_seconds_of(old), theirs):
        return new / _DAY + _SERIAL_OF_1970
    if _is_near(old, theirs, pause=np.ptp(old)):  # One count that has grown past the limit.
        return new
    raise DataError(
        f"The times in {name}, such as {format_moment(theirs)}, are not on the run's clock, whose "
        f"latest is {format_moment(old.max())}. Export them as the run's were."
    )


def comparable(old: Times, new: Times) -> tuple[Times, Times]:
    """Both as seconds, cut to the coarser's unit: a spreadsheet drops seconds, or the clock."""
    if old.size and _is_serial(old):
        old, new = _seconds_of(old), _seconds_of(new)
    if old.size and np.median(old) >= _LEAST_DATE:
        for unit in (_DAY, 60, 1):
            if not (old % unit).any() or not (new % unit).any():
                return old - old % unit, new - new % unit
    return old, new


def matched(old: list[NDArray[Any]], new: list[NDArray[Any]]) -> Mask:
    """Which new rows have an equal old row of their own. The first column is the pair."""
    is_near = np.isin(old[0], new[0])
    columns = [np.concatenate([a[is_near], b]) for a, b in zip(old, new, strict=True)]
    order, olds = np.lexsort(columns), int(is_near.sum())
    # The sort is stable, so in each run of equal rows the old ones come first.
    starts = np.ones(len(order), dtype=bool)
    starts[1:] = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    group = starts.cumsum() - 1
    place = np.arange(len(order)) - np.flatnonzero(starts)[group]
    has_twin = np.empty_like(starts)
    has_twin[order] = place < 2 * np.bincount(group, order < olds)[group]
    return has_twin[olds:]


def require_same_zone(old: tuple[Keys, Times], new: tuple[Keys, Times], name: str) -> None:
    """Refuse unmatched rows that are, for the most part, old ones some hours earlier or later."""
    (keys, times), latest = new, old[1].max(initial=0)
    is_early = times <= latest + _WIDEST_ZONE
    if latest < _LEAST_DATE or not is_early.any():
        return
    keys, times = keys[is_early], times[is_early]
    gaps = _gaps_to_neighbors(old, keys, times)
    gaps[(gaps % _ZONE_STEP != 0) | (np.abs(gaps) > _WIDEST_ZONE) | (gaps == 0)] = np.nan
    is_echo = ~np.isnan(gaps).all(axis=0)
    if len(np.unique(times[is_echo])) < 2:
        return
    shifts, counts = np.unique(gaps[~np.isnan(gaps)], return_counts=True)
    shift = shifts[counts.argmax()]
    if counts.max() > 1 and 4 * is_echo.sum() > 3 * (times - shift <= latest).sum():
        raise DataError(
            f"{name} has {counted(int(is_echo.sum()), 'row')} that the run has too, but "
            f"{abs(shift) / 3600:g} h {'earlier' if shift > 0 else 'later'}, so the two seem to "
            "be on different clocks. Export the times as the run's were or, if they name no zone, "
            f"give it, as in {option('time_zone', 'Europe/Paris')}."
        )


def _gaps_to_neighbors(old: tuple[Keys, Times], keys: Keys, times: Times) -> Times:
    """``[2, rows]`` seconds since the same pair's old rows before and after, or NaN with none."""
    row = np.dtype([("key", np.int64), ("time", np.float64)])
    is_near = np.isin(old[0], keys)
    known = np.sort(np.rec.fromarrays([column[is_near] for column in old], row))
    if not len(known):
        return np.full((2, len(keys)), np.nan)
    after = known.searchsorted(np.rec.fromarrays([keys, times], row))
    neighbors = known.take([after - 1, after], mode="clip")
    gaps: Times = np.where(neighbors["key"] == keys, times - neighbors["time"], np.nan)
    gaps[1, gaps[0] == gaps[1]] = np.nan
    return gaps


def _is_serial(times: Times) -> bool:
    """Days of this century with fractions. Whole ones are equal or not in any unit."""
    return bool(36_000 < np.median(times) < 73_000 and (times % 1).any())


def _seconds_of(serials: Any) -> Any:
    return np.round((serials - _SERIAL_OF_1970) * _DAY)


def _in_zone(seconds: Times, zone: str) -> Times:
    walls, place = np.unique(seconds[np.isfinite(seconds)], return_inverse=True)
    moments = (datetime.fromtimestamp(wall, UTC).replace(tzinfo=ZoneInfo(zone)) for wall in walls)
    seconds[np.isfinite(seconds)] = np.array([moment.timestamp() for moment in moments])[place]
    return seconds


def _is_near(old: Times, moment: float, pause: float = _LONGEST_PAUSE) -> bool:
    return bool(old.min() - pause <= moment <= old.max() + pause)
