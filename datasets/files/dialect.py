"""Telling from its first lines how a text file of interactions is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.advice import LayoutError, list_layouts
from tvdiff_pyg.datasets.files.columns import (
    WIDEST_WITHOUT_HEADER,
    Keys,
    Role,
    is_surely_named,
    matches,
)
from tvdiff_pyg.datasets.files.table import check_width
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted, listed, quoted

_SEPARATORS = ("\t", "::", ";", ",", "|", " ")
_MOST_LINES_ABOVE = 50
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")

SourceRows = dict[int, list[str]]
"""The sample's rows that are not empty, by their place in it."""


@dataclass(frozen=True)
class Dialect:
    sep: str
    start: int
    """How many rows stand above the table."""
    first_row: list[str]
    has_header: bool = False
    is_lists: bool = False
    """Whether a line is a list of any length, and not a row of a table."""


def split_lines(
    lines: Iterable[str], sep: str, settings: DataSettings, strict: bool = True
) -> Iterator[list[str]]:
    if len(sep) > 1:
        return (line.rstrip("\r\n").split(sep) for line in lines)
    return csv.reader(
        lines,
        delimiter=sep,
        quoting=csv.QUOTE_MINIMAL if settings.quotes else csv.QUOTE_NONE,
        escapechar=settings.escape,
        skipinitialspace=True,
        strict=strict,
    )


def find_dialect(
    name: str,
    sample: list[str],
    settings: DataSettings,
    keys: Keys,
    expect_adjacency: bool = False,
) -> Dialect:
    """Find the separator, where the table starts, and whether it has a header.

    Libraries' sniffers go by types alone, so they take a first row of text ids
    for a header, and rows of another width for a title. Here the names of the two ``keys`` decide
    when they are present, and a first row that could be either is an error.
    """
    usual = sorted(_SEPARATORS, key=lambda sep: sep == settings.item_sep)  # the first wins a tie
    splits = {
        sep: _rows(sample, sep, settings) for sep in ([settings.sep] if settings.sep else usual)
    }
    is_lists = settings.layout in ("adjacency", "baskets")
    # A column's number is no name: a row of data may well hold a 1 and a 2.
    keys = {role: None if (given or "").isdecimal() else given for role, given in keys.items()}
    if settings.header is not False and not is_lists and settings.layout != "wide":
        for sep, rows in splits.items():
            for start in list(rows)[: _MOST_LINES_ABOVE if settings.skip_rows is None else 1]:
                if _names_the_keys(rows[start], keys) and _heads_the_rest(rows, start, keys):
                    return Dialect(sep, start, rows[start], has_header=True)

    sep = _best_separator(splits, settings.layout == "baskets")
    rows = splits[sep]
    if not rows:
        raise DataError(f"{name} is empty.")
    first = min(rows)
    may_be_lists = settings.layout == "auto" and not settings.header
    if is_lists or (may_be_lists and _is_adjacency(rows, sep)):
        return Dialect(sep, first, rows[first], bool(settings.header), is_lists=True)

    width = _usual_width(rows)
    check_width(name, max(width, len(rows[first])))
    if settings.skip_rows is None:
        first = next((at for at, row in rows.items() if _starts_table(row, width)), first)
    # Under a heading of another width, words with spaces between them are likelier one field.
    is_prose = sep == " " and first != min(rows) and not all(map(str.isdecimal, rows[first][:2]))
    if width < len(keys) or (is_prose and not settings.sep):
        top = sep.join(rows[min(rows)])
        split = f" when split at {sep!r}" if settings.sep else ""
        name_sep = "" if settings.sep else f"Name its separator with {option('sep')}. "
        raise LayoutError(
            f"{name} seems to have only one column{split}: it starts with {quoted(top)}.",
            f"{name_sep}Lines above the table can be skipped with {option('skip_rows')}.",
        )
    has_header = settings.header
    if has_header is None:
        below = [row for at, row in rows.items() if at >= first]
        has_header = settings.layout == "wide" or _is_header(name, below, keys)
    if expect_adjacency and may_be_lists and not has_header:
        return Dialect(sep, min(rows), rows[min(rows)], is_lists=True)
    if not has_header:
        _refuse_narrow_start(name, rows, first, settings.skip_rows or 0)
    filled = max(map(_filled_width, rows.values()))  # trailing separators make no columns
    return Dialect(sep, first, rows[first][: max(filled, WIDEST_WITHOUT_HEADER)], has_header)


def find_header(line: str, role: Role) -> tuple[str, int] | None:
    """The separator and the role's position, if the line is a header that names it once."""
    for sep in "\t;,":
        row = next(split_lines([line], sep, DataSettings(), strict=False))
        if (len(row) > 1 or sep == ",") and len(found := matches(row, role)) == 1:
            return sep, found[0]
    return None


def _refuse_narrow_start(name: str, rows: SourceRows, first: int, skipped: int) -> None:
    """Counts of users and items often stand above a table, and look like rows of data."""
    width = _usual_width({at: row[: _filled_width(row)] for at, row in rows.items()})
    start = next((at for at, row in rows.items() if at >= first and len(row) >= width), first)
    if start > first:
        raise LayoutError(
            f"{name} starts with {counted(start, 'line')} narrower than its {width} columns.",
            f"Skip what is not data with {option('skip_rows', skipped + start)}. {list_layouts()}",
        )


def _rows(sample: list[str], sep: str, settings: DataSettings) -> SourceRows:
    lines = (line.strip() for line in sample) if sep == " " else sample
    rows = enumerate(split_lines(lines, sep, settings, strict=False))
    return {at: [cell.strip() for cell in row] for at, row in rows if "".join(row).strip()}


def _names_the_keys(row: list[str], keys: Keys) -> bool:
    if len(row) > limits.COLUMNS:
        return False
    found = [matches(row, role, given) for role, given in keys.items()]
    return all(found) and found[0] not in found[1:]


def _heads_the_rest(rows: SourceRows, start: int, keys: Keys) -> bool:
    """Rules out a row of group names, and a title such as "Orders by customer and product"."""
    below = {at: row for at, row in rows.items() if at > start}
    if not below:
        return True
    if (following := below[min(below)]) != rows[start] and _names_the_keys(following, keys):
        return False
    filled = _filled_width(rows[start])
    return _usual_width(below) >= filled or max(map(len, below.values())) == filled


def _filled_width(row: list[str]) -> int:
    return max(number for number, cell in enumerate(row, 1) if cell)


def _usual_width(rows: SourceRows) -> int:
    widths = Counter(map(len, rows.values()))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _best_separator(splits: dict[str, SourceRows], is_ragged: bool = False) -> str:
    def evenness(sep: str) -> tuple[bool, float]:
        rows, width = splits[sep], _usual_width(splits[sep])
        share = sum(len(row) == width for row in rows.values()) / len(rows) if width > 1 else 0
        # Spaces and nothing else, for they also occur inside dates and names.
        return sep != " " and share > 0.5, share

    def reach(sep: str) -> int:
        return sum(len(row) > 1 for row in splits[sep].values())

    if is_ragged:
        return max(splits, key=lambda sep: (sep != " " and reach(sep) > 0, reach(sep)))
    return max(splits, key=lambda sep: (evenness(sep), reach(sep)))


def _is_adjacency(rows: SourceRows, sep: str) -> bool:
    """Lines of several lengths, of which no two start with the same user."""
    widths = Counter(map(len, rows.values()))
    if len({row[0] for row in rows.values()}) < len(rows) or len(widths) == 1 or max(widths) < 3:
        return False
    if sep == " " and all(cell.isdecimal() for row in rows.values() for cell in row):
        return True
    lower_widths = Counter(map(len, list(rows.values())[1:]))  # the first may be a title
    is_ragged = max(lower_widths.values()) < 0.8 * lower_widths.total()
    return is_ragged and (sep == " " or len(widths) > 2)


def _starts_table(row: list[str], width: int) -> bool:
    """Whether a row is more than a title, which a spreadsheet pads to the table's width."""
    if any(_NUMBER.fullmatch(cell) for cell in row[:2]):
        return True
    return len(row) >= width - (width > 2) and (sum(map(bool, row)) > 1 or width == 2 == len(row))


def _is_header(name: str, rows: list[list[str]], keys: Keys) -> bool:
    first, *rest = rows
    columns = [[row[at] for row in rest if at < len(row) and row[at]] for at in range(len(first))]
    for role, given in keys.items():
        if any(given or is_surely_named(first[at], role) for at in matches(first, role, given)):
            return True
    if first[:3] == ["", "0", "1"]:  # pandas' index and unnamed columns
        return True
    for cell, column in zip(first, columns, strict=True):
        if _NUMBER.fullmatch(cell) or _shape(cell) in map(_shape, column):
            return False
    if any(column and all(map(_NUMBER.fullmatch, column)) for column in columns):
        return True
    raise LayoutError(
        f"Cannot tell whether the first row of {name} names the columns: {listed(first)}.",
        f"Say so with {option('header', True)} or {option('header', False)}. {list_layouts()}",
    )


def _shape(cell: str) -> str:
    """What ids of one kind have in common: u17 is like u4, and one hash is like another."""
    return "hash" if len(re.findall(r"\d+", cell)) > 2 else re.sub(r"\d+", "0", cell)
