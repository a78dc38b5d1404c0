"""A column of times, as seconds since 1970."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvdiff_pyg.datasets.files import dates
from tvdiff_pyg.datasets.files.remembered import Remembered
from tvdiff_pyg.datasets.files.table import Cells, Integers, as_cells
from tvdiff_pyg.datasets.files.typed import as_text
from tvdiff_pyg.datasets.files.values import (
    NUMBER_FORMS,
    NUMBER_PARSERS,
    Floats,
    ParsedColumn,
    Parser,
    PlainForm,
    is_missing,
    matching,
)
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import quoted

# Other years overflow Arrow's nanoseconds, which its older versions do not report.
_ISO = r"(1[7-9]|2[01])\d\d-\d\d-\d\d"
_ISO_CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_UNITS = (1e9, 1e6, 1e3, 1)
_USUAL_SECONDS = (1e8, 1e11)
"""From 1973 on. No Unix time lies in this range in two units."""
_QUARTER_HOUR = 900


def _iso_seconds(zone: str | None, cells: Cells) -> Floats:
    seconds: Floats = cells.cast(pa.timestamp("ns", zone)).cast("int64").to_numpy() // 1000 / 1e6
    return seconds


_FORMS = (
    *NUMBER_FORMS,
    PlainForm("1970-01-01", matching(f"{_ISO}({_ISO_CLOCK})?"), partial(_iso_seconds, None)),
    PlainForm(
        "1970-01-01T00Z",
        matching(rf"{_ISO}{_ISO_CLOCK}(Z|[-+]\d\d(:?\d\d)?)"),
        partial(_iso_seconds, "UTC"),
    ),
)


class TimeColumn(ParsedColumn):
    """Refuses times with a zone beside times with none, whose order would be a guess."""

    def __init__(self, settings: DataSettings) -> None:
        self._settings = settings
        self._orders: dict[str, Parser] = {}
        self._has_zone: dict[str, bool] = {}
        """For each key that has been read as a date."""
        self._is_digits = False
        if settings.time_format:
            formatted = partial(dates.parse_formatted, settings.time_format)
            super().__init__([partial(self._parse, formatted)], "", forms=())
        else:
            for order in dates.ORDERS:
                self._orders[order] = partial(self._parse, partial(dates.parse_date, order))
            super().__init__([*NUMBER_PARSERS.values(), *self._orders.values()], "", _FORMS)

    @property
    def date_order(self) -> str | None:
        """The order of day, month and year that is used, unless the dates fit every order."""
        fitting = [order for order, parser in self._orders.items() if parser in self._ways]
        return fitting[0] if 0 < len(fitting) < len(self._orders) else None

    def add(self, row_numbers: Integers, cells: Cells) -> None:
        if self._forms and not self._has_values and _are_digit_dates(cells):
            self._is_digits, self._forms = True, ()
            for parser in NUMBER_PARSERS.values():
                del self._ways[parser]
        super().add(row_numbers, cells)

    def seconds(self, exact: bool = False) -> Floats:
        """The ways to read a date must agree on the order, and as a rule on which is the month.

        ``leave-last-out`` keeps only the order. A later file joins an earlier one's clock, so its
        dates must be exact or be read as those.
        """
        settings, codes = self._settings, self.codes()
        if isinstance(settings, Remembered):
            exact, as_before = True, self._orders.get(settings.date_order or "")
            if as_before in self._ways:
                self._ways = {as_before: self._ways[as_before]}
        exact = exact or settings.test_from is not None
        times = self.finish(np.nan_to_num if exact else _ranks)
        if self._doubt and settings.split != "leave-last-out":
            ways = [self._orders.get(order) for order in ("dmy", "mdy")]
            if all(way in self._ways for way in ways):
                self._ways = {way: values for way, values in self._ways.items() if way in ways}
                self.finish(np.nan_to_num)
        if self._ways.keys() & NUMBER_PARSERS.values():
            return _in_seconds(times)
        if settings.time_zone:
            is_local = np.array([self._has_zone.get(key) is False for key in self.texts])[codes]
            times[is_local] -= _offsets(times[is_local], ZoneInfo(settings.time_zone))
        return times.round(6, out=times)  # so that one instant is one number, however it is written

    def _split(self, cells: Cells) -> tuple[Cells, Floats]:
        encoded = cells.dictionary_encode()  # the rows of an order share their time
        texts = dates.space_digits(encoded.dictionary) if self._is_digits else encoded.dictionary
        days, clocks = dates.split_clocks(texts)
        return days.take(encoded.indices), clocks[encoded.indices.to_numpy()]

    def _parse(self, parse: Callable[[str], datetime], key: str) -> float:
        if re.match(r"0+([-/.]0+){2}\b", key):  # no date, with a clock
            return np.nan
        moment = parse(key)
        self._has_zone[key] = moment.tzinfo is not None
        return dates.seconds_of(moment)

    def _judge(self, keys: list[str]) -> None:
        super()._judge(keys)
        first = next(iter(self._has_zone.values()), False)
        odd = next((key for key in keys if self._has_zone.get(key, first) != first), None)
        if odd and not self._settings.time_zone:
            raise self._error(
                odd,
                f"has {'no' if first else 'a'} time zone, unlike the times above it. Name the zone "
                f"of the times that have none, as in {option('time_zone', 'UTC')}.",
            )

    def _advise(self, key: str) -> str:
        formats = (option("time_format", form) for form in dates.example_formats(key))
        return f"Say how times are written, as in {' or '.join(formats)}."


def as_seconds(numbers: Floats, where: str) -> Floats:
    """Unix times in any unit, and dates such as 20240131, as seconds. Others stay as they are."""
    if _are_digit_dates(as_text(pa.array(numbers[:: len(numbers) // 1000 + 1]))):
        return _read(as_text(pa.array(numbers)), where, DataSettings())
    return _in_seconds(numbers.copy())


def _read(cells: Cells, where: str, settings: DataSettings) -> Floats:
    column = TimeColumn(settings)
    column.where = where
    column.add(np.arange(1, len(cells) + 1), cells)
    return column.seconds(exact=True)


def parse_moment(text: str, settings: DataSettings) -> float:
    """One time: a number, a date that can be read in one way only, or one in the file's format."""
    for time_format in () if is_missing(text) else (settings.time_format, None):
        with suppress(DataError):
            reading = settings.model_copy(update={"time_format": time_format})
            return float(_read(as_cells([text]), "", reading)[0])
    raise DataError(
        f"Cannot tell what time {quoted(text)} is. Write it as 2024-11-30 or 2024-11-30T14:00."
    )


def format_moment(seconds: float) -> str:
    """A time as :func:`parse_moment` reads it. A small number is a counter, and not a date."""
    if not _USUAL_SECONDS[0] <= abs(seconds) < _USUAL_SECONDS[1]:
        return f"{seconds:.15g}"
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _are_digit_dates(cells: Cells) -> bool:
    """Whether nearly all are dates such as 20240131, 31012024 or 2024013114, and so no counters."""
    cells = pc.utf8_trim_whitespace(cells[:: len(cells) // 1000 + 1])
    year, month, day = r"(19|20)\d\d", "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
    clock = r"([01]\d|2[0-3])([0-5]\d){0,2}"
    forms = rf"({year}{month}{day}({clock})?|[0-3]?\d[0-3]\d{year})(\.0)?"
    numbers: int = matching(r"0*[1-9][\d.]*")(cells).true_count
    return bool(numbers and matching(forms)(cells).true_count >= 0.9 * numbers)


def _in_seconds(times: Floats) -> Floats:
    """If most are Unix times, each has the unit that its size tells. Counters stay as they are."""
    if 2 * (times >= _USUAL_SECONDS[0]).sum() >= np.isfinite(times).sum():
        for unit in _UNITS[:-1]:
            np.divide(times, unit, out=times, where=times >= _USUAL_SECONDS[0] * unit)
    return times


def _ranks(times: Floats) -> Integers:
    return np.unique(times, return_inverse=True)[1]


def _offsets(clocks: Floats, zone: ZoneInfo) -> Floats:
    """How far the zone is ahead of UTC, when its clocks show these times."""
    quarters, places = np.unique(clocks // _QUARTER_HOUR, return_inverse=True)
    shown = (datetime(1970, 1, 1) + timedelta(seconds=_QUARTER_HOUR * q) for q in quarters.tolist())
    return np.array([(zone.utcoffset(time) or timedelta()).total_seconds() for time in shown])[
        places
    ]
