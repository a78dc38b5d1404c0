"""Times from text, as seconds since 1970."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from tvdiff_pyg.datasets.files.cells import PlainForm
from tvdiff_pyg.datasets.files.remembered import Remembered
from tvdiff_pyg.datasets.files.values import (
    NUMBER_PARSERS,
    Floats,
    ParsedColumn,
    Parser,
    RowOf,
    is_missing,
)
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import quoted

_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_DATE_ORDERS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_CLOCKS = tuple(
    clock + zone
    for zone in ("", "%z")
    for clock in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p")
)
_DATE_AND_CLOCK = re.compile(r"(.+?)(?:[\sT,]+(\d\d?:\d\d.*))?", re.DOTALL)
_ZONED = re.compile(
    r"(:\d\d|T\d\d)[\d.,]*\s*([AP]M\s*)?(Z|UTC|GMT|[-+]\d\d[\d:]*)(\s+\d{4})?\s*$", re.I
)
_UNITS_A_SECOND = ((1e17, 1e9), (1e14, 1e6), (1e11, 1e3))
"""Each with the size from which a Unix time is in it: nano-, micro- and milliseconds."""
_DIGIT_DATES = {
    "%Y%m%d": (19e6, 21e6),
    "%Y%m%d%H%M": (19e10, 21e10),
    "%Y%m%d%H%M%S": (19e12, 21e12),
}
_ISO_DATE = r"(19|20|21)\d\d-\d\d-\d\d"
"""In these years, a float holds every microsecond since 1970."""
_ISO_CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_ISO = PlainForm(f"{_ISO_DATE}({_ISO_CLOCK})?", lambda texts: _iso_seconds(texts, None))
_ISO_ZONED = PlainForm(
    rf"{_ISO_DATE}{_ISO_CLOCK}(Z|[-+]\d\d(:?\d\d)?)", lambda texts: _iso_seconds(texts, "UTC")
)


class TimeColumn(ParsedColumn):
    """Refuses times with a zone beside times with none, whose order would be a guess."""

    def __init__(self, settings: DataSettings) -> None:
        dates: list[Parser] = [partial(_parse_date, order) for order in _DATE_ORDERS.values()]
        numbers: list[Parser] = list(NUMBER_PARSERS.values())
        if settings.time_format:
            dates, numbers = [partial(_parse_formatted, settings.time_format)], []
        if settings.time_zone:
            dates = [partial(_in_zone, ZoneInfo(settings.time_zone), parser) for parser in dates]
        advice = (
            f"Say how times are written, as in {option('time_format', '%d/%m/%Y')} or "
            f"{option('time_format', '%m/%d/%Y')}."
        )
        super().__init__([*numbers, *dates], advice)
        self._settings = settings
        self._first: str | None = None
        self._orders = {} if settings.time_format else dict(zip(_DATE_ORDERS, dates, strict=True))

    @property
    def date_order(self) -> str | None:
        """The order of day, month and year that is used, unless the dates fit every order."""
        fitting = [order for order, parser in self._orders.items() if parser in self.parsers]
        return fitting[0] if 0 < len(fitting) < len(self._orders) else None

    def _plain_form(self) -> PlainForm | None:
        if self._first is None or self._settings.time_format:
            return super()._plain_form()
        return _ISO_ZONED if _has_zone(self._first) else _ISO

    def _parse(self, texts: list[str], row_of: RowOf) -> dict[Parser, Floats]:
        readings = super()._parse(texts, row_of)
        if self._settings.time_zone or readings.keys() & NUMBER_PARSERS.values():
            return readings
        present = [text for text in texts if not is_missing(text)]
        self._first = self._first or next(iter(present), None)
        is_zoned = _has_zone(self._first or "")
        if odd := next((text for text in present if _has_zone(text) != is_zoned), None):
            fault = (
                f"has {'no' if is_zoned else 'a'} time zone, unlike {quoted(self._first or '')}. "
                f"Name the zone of the times that have none, as in {option('time_zone', 'UTC')}."
            )
            raise self._error(row_of(odd), odd, fault)
        return readings

    def seconds(self) -> Floats:
        """The ways to read a date must agree on the order, and on the date if one makes the cut.

        A later file joins an earlier one's clock, so its dates must be exact or be read as those.
        """
        if isinstance(self._settings, Remembered):
            as_before = self._orders.get(self._settings.date_order or "")
            if as_before in self.parsers:
                self.parsers = [as_before]
            return as_seconds(self.finish(_exact))
        if self._settings.test_from is not None:
            return as_seconds(self.finish(_exact))
        return as_seconds(self.finish(lambda times: np.unique(times, return_inverse=True)[1]))


def parse_moment(text: str, settings: DataSettings) -> float:
    """One time: a number, a date that can be read in one way only, or one in the file's format."""
    for time_format in (settings.time_format, None):
        column = TimeColumn(settings.model_copy(update={"time_format": time_format}))
        with suppress(DataError):
            column.add([1], [text])
            if not is_missing(text):
                return float(as_seconds(column.finish(_exact))[0])
    raise DataError(
        f"Cannot tell what time {quoted(text)} is. Write it as 2024-11-30 or 2024-11-30T14:00."
    )


def format_moment(seconds: float) -> str:
    """A time as :func:`parse_moment` reads it. A small number is a counter, and not a date."""
    if not 1e8 <= abs(seconds) < 1e11:
        return f"{seconds:.15g}"
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def as_seconds(times: Floats) -> Floats:
    """Unix times in any unit, and dates such as 20240131, as seconds. Others stay as they are."""
    present = times[np.isfinite(times)]
    if not len(present):
        return times
    for time_format, (low, high) in _DIGIT_DATES.items():
        if low < present.min() and present.max() < high and not (present % 1).any():
            with suppress(ValueError):
                numbers = np.unique(present)
                dates = [_first_fit(f"{number:.0f}", (time_format,)) for number in numbers]
                return np.where(np.isnan(times), np.nan, np.interp(times, numbers, dates))
    usual = np.median(present)
    return times / next((unit for size, unit in _UNITS_A_SECOND if usual >= size), 1)


def _iso_seconds(texts: pa.ChunkedArray, zone: str | None) -> Floats:
    seconds: Floats = texts.cast(pa.timestamp("us", zone)).cast("int64").to_numpy() / 1e6
    return seconds


def _exact(times: Floats) -> Floats:
    return np.nan_to_num(as_seconds(times))


def _has_zone(text: str) -> bool:
    return bool(_ZONED.search(text))


def _in_zone(zone: ZoneInfo, parser: Parser, text: str) -> float:
    if _has_zone(text):
        return parser(text)
    return datetime.fromtimestamp(parser(text), UTC).replace(tzinfo=zone).timestamp()


def _parse_date(order: tuple[str, ...], text: str) -> float:
    with suppress(ValueError):
        return _seconds(datetime.fromisoformat(text))
    date, clock = _date_and_clock(text)
    return _first_fit(re.sub(r"[-/.,\s]+", " ", date), ("%Y %m %d", *order, *_NAMED_MONTHS)) + clock


def _parse_formatted(time_format: str, text: str) -> float:
    if re.search("%[HIcX]", time_format):
        return _first_fit(text, (time_format,))
    date, clock = _date_and_clock(text)
    return _first_fit(date, (time_format,)) + clock


def _date_and_clock(text: str) -> tuple[str, float]:
    """Apart, since each half recurs so often that a cache spares nearly all the parsing."""
    parts = _DATE_AND_CLOCK.fullmatch(text)
    if parts is None or parts[2] is None:
        return text, 0
    clock = "".join(parts[2].split()).removesuffix("UTC")
    return parts[1], _first_fit(clock, _CLOCKS) - _first_fit("0:00", ("%H:%M",))


@lru_cache(maxsize=2**17)
def _first_fit(text: str, formats: tuple[str, ...]) -> float:
    for time_format in formats:
        with suppress(ValueError, re.error):
            return _seconds(datetime.strptime(text, time_format))
    raise ValueError(text)


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
