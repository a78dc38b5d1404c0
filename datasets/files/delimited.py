"""Text with separators: tables, adjacency lists and baskets."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.advice import LayoutError, QuoteError, list_layouts
from tvdiff_pyg.datasets.files.dialect import Dialect, split_lines
from tvdiff_pyg.datasets.files.quoting import Quoting
from tvdiff_pyg.datasets.files.table import Block, Integers, Table, as_cells, as_mask
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted, quoted

_STAND_IN = "\x1f"
"""Replaces a separator of several bytes, which Arrow cannot split at."""
_TOTALS = {"total", "totals", "grand total", "sum"}
_MOST_SURPLUS = 0.1
"""With a larger share of overlong rows, it is the layout that is wrong, not the rows."""


class DelimitedText:
    """Every row is either passed on or counted, and has its number as a spreadsheet shows it."""

    def __init__(
        self, name: str, pieces: Iterator[str], dialect: Dialect, settings: DataSettings
    ) -> None:
        self._pieces, self._dialect = pieces, dialect
        self._sep = dialect.sep if len(dialect.sep.encode()) == 1 else _STAND_IN
        quotes = settings.quotes and len(dialect.sep) == 1
        self._settings = settings.model_copy(update={"quotes": quotes})
        self._quoting = Quoting(self._sep, quotes, settings.escape)
        self._number = (settings.skip_rows or 0) + 1
        """That of the next row."""
        self._odd: Counter[str] = Counter()
        self._first_odd: dict[str, int] = {}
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
            first = dialect.first_row
            columns = first if dialect.has_header else [str(at + 1) for at in range(len(first))]
            self.table = Table(name, columns, dialect.has_header, self._read_table, dialect.sep)
            self.table.first_row = first

    def _body(self) -> Iterator[tuple[str, bool]]:
        """Runs of whole rows below the header, each with whether it is the last."""
        above, rest = self._dialect.start + self._dialect.has_header, ""
        for piece, following in pairwise(chain(self._pieces, [""])):
            piece = piece.replace(self._dialect.sep, self._sep)
            if rest and '"' not in piece and not self._settings.escape:  # nothing closes the quote
                text, rest = "", rest + piece
            else:
                text, rest = self._quoting.whole_rows(rest + piece)
            if above and text:
                rows = [row.removesuffix("\n") for row in self._quoting.rows(text)[:above]]
                self._note_skipped(rows[: above - self._dialect.has_header])
                text = text[sum(map(len, rows)) + len(rows) :]
                self._number, above = self._number + len(rows), above - len(rows)
            yield text, not following and not rest
            if rest and (not following or len(rest) > limits.LINE_CHARACTERS):
                advice = f"read quotes as plain text with {option('quotes', False)}"
                if '\\"' in rest and not self._settings.escape:
                    advice = f'read \\" as a quote with {option("escape", "backslash")}'
                raise QuoteError(
                    f"Row {self._number:,} of {self.table.name} has a quote that is stray or never "
                    "closed.",
                    f"Mend it, or {advice}.",
                )

    def _note_skipped(self, rows: list[str]) -> None:
        if lines := [row for row in rows if row.strip(f'{self._sep} "')]:
            first = quoted(lines[0].replace(self._sep, self._dialect.sep))
            skipped = counted(len(lines), "line")
            self.table.notes.append(f"Skipped {skipped} above the table, from {first}.")

    def _read_lists(self, positions: list[int]) -> Iterator[Block]:
        has_users, prefix = self.table.layout == "adjacency", self.table.basket_prefix
        for text, _ in self._body():
            rows = list(split_lines(io.StringIO(text), self._sep, self._settings, strict=False))
            pairs = [
                (row[0] if has_users else f"{prefix}{number}", item, number)
                for number, row in enumerate(rows, self._number)
                if "".join(row).strip()
                for item in [cell for cell in row[has_users:] if cell.strip()] or [""]
            ]
            self._number += len(rows)
            if pairs:
                *columns, numbers = zip(*pairs, strict=True)
                yield Block(np.array(numbers), [as_cells(columns[at]) for at in positions])

    def _read_table(self, positions: list[int]) -> Iterator[Block]:
        header = [self.table.columns[at] for at in positions]
        for text, is_last in self._body():
            block = self._block(self._without_totals(text) if is_last else text, positions)
            if self.table.has_header and all(name in text for name in header):
                is_header = np.ones(len(block.row_numbers), bool)
                for cells, name in zip(block.columns, header, strict=True):
                    is_header &= as_mask(pc.equal(pc.utf8_trim_whitespace(cells), name))
                self.table.dropped["repeated header"] += int(is_header.sum())
                block = block.take(np.flatnonzero(~is_header))
            yield block
        self._report_odd_rows()

    def _block(self, text: str, positions: list[int]) -> Block:
        """Rows of another width are parsed apart, and put back in their places."""
        width, odd = len(self.table.columns), list[csv.InvalidRow]()
        parts = [self._parse(text, width, positions, odd)]
        count = lines = len(parts[0]) + len(odd)
        numbers = np.arange(count) + self._number
        if count != text.count("\n"):  # a line is blank, or a field spans several
            rows = self._quoting.rows(text)
            numbers = np.flatnonzero([row not in ("", "\n") for row in rows]) + self._number
            lines = len(rows)
        self._number += lines

        places = [np.delete(np.arange(count), [row.number - 1 for row in odd])]
        for fields, mended in self._mend(odd, numbers).items():
            parts.append(self._parse("\n".join(mended.values()), fields, positions, []))
            places.append(np.array(list(mended)))
        table = pa.concat_tables(parts)
        columns = [table[str(at)].combine_chunks().fill_null("") for at in positions]
        if self._sep != self._dialect.sep and self._settings.quotes:
            columns = [pc.replace_substring(c, self._sep, self._dialect.sep) for c in columns]
        block = Block(numbers[np.concatenate(places)], columns)
        return block.take(block.row_numbers.argsort(kind="stable")) if len(parts) > 1 else block

    def _parse(
        self, text: str, width: int, positions: list[int], odd: list[csv.InvalidRow]
    ) -> pa.Table:
        """Nothing is left for Arrow to detect. Rows of another width are added to ``odd``."""

        def set_aside(row: csv.InvalidRow) -> str:
            odd.append(row)
            return "skip"

        data, types = f"\n{text}\n".encode(), {str(at): pa.string() for at in positions}
        names = list(map(str, range(width)))
        return csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=names, block_size=len(data), use_threads=False),
            csv.ParseOptions(
                delimiter=self._sep,
                quote_char='"' if self._settings.quotes else False,
                escape_char=self._settings.escape or False,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                include_missing_columns=True,
                check_utf8=False,
            ),
        )

    def _mend(self, odd: list[csv.InvalidRow], numbers: Integers) -> dict[int, dict[int, str]]:
        """For each width, the rows that may hold an interaction, by their places."""
        mended: dict[int, dict[int, str]] = defaultdict(dict)
        for width, fields, place, text in odd:
            kind = "fewer" if fields < width and self._dialect.first_row[-1] else None
            if fields > width:
                # Unless the surplus is empty, the columns may have moved, and there is no telling.
                text, *surplus = text.rsplit(self._sep, fields - width)
                kind = "more" if any(cell.strip() not in ("", '""') for cell in surplus) else None
            if fields == 1 and not text.strip():
                continue
            if kind:
                self._odd[kind] += 1
                self._first_odd.setdefault(kind, int(numbers[place - 1]))
            if kind != "more":
                mended[min(fields, width)][place - 1] = text or " "
        return mended

    def _without_totals(self, text: str) -> str:
        text = re.sub(r"(?m)^```\n+\Z", "", text) if "```" in text else text  # pasted from Markdown
        start = text.rstrip(f"{self._sep} \n").rfind("\n") + 1
        last = text[start:].partition("\n")[0]
        cells = (cell.strip(' "') for cell in last.split(self._sep))
        word = next(filter(None, cells), "")
        if word.casefold().rstrip(" :") not in _TOTALS or last.count('"') % 2:
            return text
        edge = f'[{re.escape(self._sep)}"\\n]'
        if re.search(f"{edge}{word}{edge}", f"\n{text[:start]}"):  # it is an id like any other
            return text
        self.table.dropped["totals row"] += 1
        return text[:start]

    def _report_odd_rows(self) -> None:
        table, odd = self.table, self._odd
        found = {
            kind: f"{kind} than {len(table.columns)} fields in {counted(odd[kind], 'row')}, first "
            f"in row {first:,}."
            for kind, first in self._first_odd.items()
        }
        if odd["fewer"]:
            table.notes.append(f"Found {found['fewer']} The last fields were taken as empty.")
        if odd["more"]:
            fault = f"{found['more']} A field that holds {table.sep!r} needs double quotes."
            if odd["more"] > max(1, _MOST_SURPLUS * self._number):
                or_sep = "" if self._settings.sep else f" or {option('sep')}"
                raise LayoutError(
                    f"{table.name} has {fault}",
                    f"If the file is laid out another way, use {option('skip_rows')}{or_sep}. "
                    f"{list_layouts()}",
                )
            table.dropped["too many fields"] += odd["more"]
            table.notes.append(f"Found {fault}")
