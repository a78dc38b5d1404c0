"""Dates from text. Arrow takes out the time of day, so that a parser sees each day only once."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow.compute as pc
from dateutil import parser

from tvdiff_pyg.datasets.files.table import Cells, as_mask
from tvdiff_pyg.datasets.files.values import Floats, matching

ORDERS = ("dmy", "mdy", "ymd")

_CUT = "\x01"
"""Marks where the clock stood."""
_CLOCK = (
    r"(?i)^(?P<before>.*?)(?:^|[\s,]+|T)(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:[.,](?P<fraction>\d+))?)?"
    r"(?:[\s\pZ]*(?P<half>[ap])\.?m\b\.?)?(?P<after>(?:\D.*)?)$"
)
_CLOCK_FORMAT = re.compile(r"[\s,]*T?(%[HI]:%M(:%S)?|%X)([.,]%f)?(\s*%p)?(\s*(%z|%?Z|UTC|GMT))*")
_ZONE = re.compile(r"\s*(Z\b|UTC|GMT)?\s*([-+]\d[\d:]*)?", re.I)
_THREE_NUMBERS = re.compile(r"(\D*)(\d\d?)([-/., ]+)(\d\d?)([-/., ]+)(\d\d|\d{4})(\D.*)?")
_DIGITS = re.compile(r"(\d{7,8})(?:\.0)?")
_HOURS_FROM_UTC = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
}


def split_clocks(cells: Cells) -> tuple[Cells, Floats]:
    """Each text without its time of day, and that time in seconds."""
    parts = pc.extract_regex(cells, _CLOCK)
    before, hour, minute, second, fraction, half, after = parts.flatten()
    hours, minutes, seconds, fractions = (
        pc.binary_join_element_wise(start, digits.fill_null(""), "").cast("float64").to_numpy()
        for start, digits in (("0", hour), ("0", minute), ("0", second), ("0.", fraction))
    )
    half = pc.ascii_lower(half.fill_null(""))
    is_am, is_pm = (as_mask(pc.equal(half, letter)) for letter in "ap")
    hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
    days = pc.coalesce(pc.binary_join_element_wise(before, after, _CUT), cells)
    return days, 3600 * hours + 60 * minutes + seconds + fractions


def with_clocks(days: Cells, clocks: Cells) -> Cells:
    """Dates with the times of day beside them. A small number there may be a duration."""
    clocks = pc.replace_substring_regex(clocks, r"^\s*((1899|1900|1970)-\d\d-\d\d[ T])?", "")
    if 2 * matching(r"\d{9,}(\.\d+)?|.*\d{4}.*\d:\d\d.*")(clocks).true_count > len(clocks):
        return clocks  # they are whole times
    is_clock = matching(r"\d\d?:\d\d.*")(clocks)
    if not is_clock.true_count:
        return days
    days = pc.replace_substring_regex(days, r"[ T]0?0:00(:00(\.0+)?)?$", "")
    joined = pc.binary_join_element_wise(days, pc.if_else(is_clock, clocks, "00:00"), " ")
    return pc.if_else(matching(r"\d{7,8}|[^:]*\d[^:]*[-/. ][^:]*\d\d?")(days), joined, days)


def space_digits(cells: Cells) -> Cells:
    """Sets the clock apart in 2024013114, 202401311430 and 20240131143000."""
    for pattern, spaced in (
        (r"^(\d{8})(\d\d)(\.0)?$", r"\1 \2:00"),
        (r"^(\d{8})(\d\d)(\d\d)(\.0)?$", r"\1 \2:\3"),
        (r"^(\d{8})(\d\d)(\d\d)(\d\d)(\.0)?$", r"\1 \2:\3:\4"),
        (r"^0+(\.0)?$", ""),
    ):
        cells = pc.replace_substring_regex(cells, pattern, spaced)
    return cells


def parse_date(order: str, key: str) -> datetime:
    """A text from :func:`split_clocks`. The order applies if it has three numbers, and no other."""
    date, cut, after = key.partition(_CUT)
    if digits := _DIGITS.fullmatch(date):
        date = _dashed(digits[1].zfill(8))
    elif re.fullmatch(r"[-+]?[\d,']*\.?[\d,]*", date):  # a number, or a clock alone
        raise ValueError(key)
    if numbers := _THREE_NUMBERS.fullmatch(date):
        # dateutil would swap a day and a month that do not fit, and say nothing.
        fields = dict(zip(order, numbers.group(2, 4, 6), strict=True))
        year = "%Y" if len(fields["y"]) == 4 else "%y"
        day = datetime.strptime("{y} {m} {d}".format(**fields), f"{year} %m %d").date()
        date = f"{numbers[1]}{day} {(numbers[7] or '').lstrip('.')}".strip()
    with suppress(ValueError):
        return datetime.fromisoformat(f"{date}T00:00{after}" if cut else date)
    # JavaScript's GMT+0100 (its zone's name) is ahead of UTC. dateutil would put it behind.
    after = re.sub(r"(GMT|UTC)(?=[-+])|\(.*\)|\[.*\]", "", after.upper())
    date = re.sub("[年月]", "-", date).replace("日", "")
    text = f"{date} 00:00 {after}" if cut else date
    moment = parser.parse(text, default=datetime.min, tzinfos=_offset)
    if moment.year < 1000:  # the text names none
        raise ValueError(key)
    return moment


def parse_formatted(time_format: str, key: str) -> datetime:
    """The format need not describe the clock, nor the zone."""
    date, cut, after = key.partition(_CUT)
    try:
        if not cut:
            return datetime.strptime(date, time_format)
        zone = _ZONE.match(after)
        assert zone is not None
        day_format = _CLOCK_FORMAT.sub("", time_format.replace("%c", "%a %b %d %X %Y"))
        day = datetime.strptime((date + after[zone.end() :]).strip(), day_format.strip())
    except re.error:  # a directive occurs twice
        raise ValueError(time_format) from None
    return day.replace(tzinfo=parse_date("ymd", f"2000-01-01{_CUT}{zone[0]}").tzinfo)


def example_formats(key: str) -> tuple[str, str]:
    """Day first and month first, with the separators that this date has."""
    date = key.partition(_CUT)[0]
    if _DIGITS.fullmatch(date):
        return "%d%m%Y", "%m%d%Y"
    if not (found := _THREE_NUMBERS.fullmatch(date)):
        return "%d/%m/%Y", "%m/%d/%Y"
    start = re.sub(r"[A-Za-z]+", lambda day: "%a" if len(day[0]) == 3 else "%A", found[1])
    end = found[5] + ("%Y" if len(found[6]) == 4 else "%y") + date[found.end(6) :]
    return f"{start}%d{found[3]}%m{end}", f"{start}%m{found[3]}%d{end}"


def seconds_of(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _dashed(digits: str) -> str:
    if digits[4:6] in ("19", "20"):  # no month, so the year is last
        return f"{digits[:2]}-{digits[2:4]}-{digits[4:]}"
    if digits[:2] in ("19", "20"):
        return f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"
    raise ValueError(digits)


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is not None or name is None:
        return seconds
    if name not in _HOURS_FROM_UTC:
        raise ValueError(name)
    return 3600 * _HOURS_FROM_UTC[name]
