"""Text with separators: tables, adjacency lists and baskets."""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tvdiff_pyg.datasets.files.advice import LayoutError, QuoteError, list_layouts
from tvdiff_pyg.datasets.files.dialect import Dialect, split_lines
from tvdiff_pyg.datasets.files.plain import split_plain_lines
from tvdiff_pyg.datasets.files.table import Block, Table, block_rows, in_blocks
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted, quoted

_RUN_BLOCKS = 16
_TOTALS = {"total", "totals", "grand total", "sum"}
_MOST_SURPLUS = 0.1
"""With a larger share of overlong rows, it is the layout that is wrong, not the rows."""


class _Rows(NamedTuple):
    row_numbers: range
    rows: list[list[str]]


class DelimitedText:
    """Reads rows one by one, so that each is either passed on or counted.

    Arrow takes over for each run of lines in which there is nothing to count.
    """

    def __init__(
        self,
        name: str,
        lines: Iterator[str],
        dialect: Dialect,
        settings: DataSettings,
        has_escaped_quote: Callable[[], bool],
    ) -> None:
        self._lines, self._dialect, self._settings = lines, dialect, settings
        self._has_escaped_quote = has_escaped_quote
        self._header: list[str] | None = None
        self._short: list[int] = []
        self._long: list[int] = []
        if settings.layout == "baskets":
            self.table = Table(name, ["1", "2"], False, self._read_lists, layout="baskets")
            self.table.notes.append(
                f"Each line was read as a basket of items separated by {dialect.sep!r}. Its row "
                "number is its user id."
            )
        elif dialect.is_lists:
            self.table = Table(name, ["1", "2"], False, self._read_lists, layout="adjacency")
            self.table.notes.append(
                "Each line was read as a user and all its items. If it holds only items, use "
                f"{option('layout', 'baskets')}."
            )
        else:
            numbers = [str(number) for number in range(1, len(dialect.first_row) + 1)]
            columns = dialect.first_row if dialect.has_header else numbers
            self.table = Table(name, columns, dialect.has_header, self._read_table, dialect.sep)

    def _body(self, positions: list[int]) -> Iterator[_Rows | Block]:
        """Blocks of the rows of data, with their numbers as a spreadsheet would show them."""
        dialect, size = self._dialect, block_rows(len(self._dialect.first_row))
        lines = map(str.strip, self._lines) if dialect.sep == " " else self._lines
        rows = split_lines(lines, dialect.sep, self._settings)
        number = (self._settings.skip_rows or 0) + 1
        block: list[list[str]] = []
        try:
            # Unlike list(), extend() keeps the rows before a fault, which tells where it is.
            block.extend(islice(rows, dialect.start + dialect.has_header))
            self._header = block[-1] if dialect.has_header else None
            self._note_skipped(block[: dialect.start])
            number += len(block)
            while run := list(islice(lines, size * _RUN_BLOCKS)):
                if len(run) == size * _RUN_BLOCKS and (plain := self._split_plain(run, positions)):
                    yield Block(range(number, number + len(run)), plain)
                    number += len(run)
                    continue
                # These blocks use up the run, and more lines if a field spans several.
                rows = split_lines(chain(run, lines), dialect.sep, self._settings)
                for _ in range(_RUN_BLOCKS):
                    block = []
                    block.extend(islice(rows, size))
                    if block:
                        yield _Rows(range(number, number + len(block)), block)
                    number += len(block)
        except csv.Error as error:
            advice = f"read quotes as plain text with {option('quotes', False)}"
            if self._has_escaped_quote() and not self._settings.escape:
                advice = f'read \\" as a quote with {option("escape", "backslash")}'
            raise QuoteError(
                f"Row {number + len(block):,} of {self.table.name} has a quote that is stray or "
                f"never closed ({error}).",
                f"Mend it, or {advice}.",
            ) from None

    def _split_plain(self, lines: list[str], positions: list[int]) -> list[pa.ChunkedArray] | None:
        """Nothing if a row may be the header again, or if the totals may be at the end."""
        if not self.table.allows_arrow:
            return None
        sep, width, header = self._dialect.sep, len(self.table.columns), self._header
        columns = split_plain_lines(lines, sep, self._settings, width, positions)
        if not columns or (header and pc.index(columns[0], header[positions[0]]).as_py() >= 0):
            return None
        word = _first_word(next(split_lines(lines[-1:], sep, self._settings, strict=False)))
        return columns if word and not _is_total(word) else None

    def _note_skipped(self, rows: list[list[str]]) -> None:
        if lines := [self._dialect.sep.join(row) for row in rows if any(row)]:
            self.table.notes.append(
                f"Skipped {counted(len(lines), 'line')} above the table, from {quoted(lines[0])}."
            )

    def _read_lists(self, positions: list[int]) -> Iterator[Block]:
        has_users, prefix = self.table.layout == "adjacency", self.table.basket_prefix
        pairs = (
            (row[0] if has_users else f"{prefix}{number}", item, number)
            for numbers, rows in self._body(positions)
            for number, row in zip(numbers, rows, strict=True)
            if "".join(row).strip()
            for item in [cell for cell in row[has_users:] if cell.strip()] or [""]
        )
        for block in in_blocks(pairs):
            *columns, numbers = zip(*block, strict=True)
            yield Block(numbers, [columns[at] for at in positions])

    def _read_table(self, positions: list[int]) -> Iterator[Block]:
        width, total = len(self.table.columns), 0
        numbers: Sequence[int]
        for block, following in pairwise(chain(self._body(positions), [_Rows(range(0), [])])):
            total += len(block.row_numbers)
            if isinstance(block, Block):
                yield block
                continue
            numbers, rows = block
            if not following.row_numbers:
                self._blank_totals(rows)
            if {*map(len, rows)} != {width} or self._header in rows:
                mended = {n: self._mend(n, row) for n, row in zip(numbers, rows, strict=True)}
                numbers = [number for number, row in mended.items() if row]
                rows = [row for row in mended.values() if row]
            yield Block(numbers, [[row[at] for row in rows] for at in positions])
        self._report_uneven_rows(total)

    def _mend(self, number: int, row: list[str]) -> list[str] | None:
        """The row at no less than the table's width, or nothing if it holds no interaction."""
        width = len(self.table.columns)
        if len(row) <= 1 and not "".join(row).strip():
            return None
        if row == self._header:
            self.table.dropped["repeated header"] += 1
            return None
        if "".join(row[width:]).strip():
            # A separator inside a field has moved the columns, and there is no telling which.
            self.table.dropped["too many fields"] += 1
            self._long.append(number)
            return None
        if len(row) < width and self._dialect.first_row[-1]:
            self._short.append(number)
        return row + [""] * (width - len(row))

    def _blank_totals(self, rows: list[list[str]]) -> None:
        last = next((row for row in reversed(rows) if "".join(row).strip()), [])
        word = _first_word(last)
        if _is_total(word) and sum(word in row for row in rows) == 1:
            self.table.dropped["totals row"] += 1
            last.clear()

    def _report_uneven_rows(self, total: int) -> None:
        table, width = self.table, len(self.table.columns)
        if self._short:
            table.notes.append(
                f"Found fewer than {width} fields in {counted(len(self._short), 'row')}, first in "
                f"row {self._short[0]:,}. The last fields were taken as empty."
            )
        if not self._long:
            return
        found = (
            f"more than {width} fields in {counted(len(self._long), 'row')}, first in row "
            f"{self._long[0]:,}. A field that holds {table.sep!r} needs double quotes."
        )
        if len(self._long) > max(1, _MOST_SURPLUS * total):
            or_sep = "" if self._settings.sep else f" or {option('sep')}"
            raise LayoutError(
                f"{table.name} has {found}",
                f"If the file is laid out another way, use {option('skip_rows')}{or_sep}. "
                f"{list_layouts()}",
            )
        table.notes.append(f"Found {found}")


def _first_word(row: list[str]) -> str:
    return next((cell for cell in row if cell.strip()), "")


def _is_total(word: str) -> bool:
    return word.casefold().strip(" :") in _TOTALS
