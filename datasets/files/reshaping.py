"""Layouts in which one row holds several interactions."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tvdiff_pyg.datasets.files.columns import USER, choose, is_surely_named, label
from tvdiff_pyg.datasets.files.records import as_json
from tvdiff_pyg.datasets.files.table import Block, Table, as_cells
from tvdiff_pyg.datasets.files.values import is_missing, matching, sign
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.text import counted, quoted

_INDEX = "__index_level_0__"
"""Where pandas puts the unnamed index of a pivot in Parquet."""
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_SURE_LIST = re.compile(r"""\s*([\[{(]\s*(["'].*|.*,.*)[\]})]|\[[\d.\s]*\]|\[\{.*\])\s*""", re.S)


def melt(table: Table, user_col: str | None) -> Table:
    """A table of users by items, as rows of a user, an item and the cell between them."""
    names = table.columns
    named = (at for at, name in enumerate(names) if is_surely_named(name, USER) or name == _INDEX)
    user_at = choose(table, {USER: user_col})[USER] if user_col else next(named, 0)
    item_positions = [at for at in range(len(names)) if at != user_at]
    if not item_positions:
        raise DataError(f"{table.name} has no columns of items.")
    items = [names[at] for at in item_positions]

    def read(positions: list[int]) -> Iterator[Block]:
        for numbers, (users, *columns) in table.read([user_at, *item_positions]):
            cells = pa.concat_arrays(columns).dictionary_encode()
            texts, codes = cells.dictionary.to_pylist(), cells.indices.to_numpy()
            is_filled = np.array([not is_missing(text) for text in texts], bool)
            is_zero = is_filled & np.array([sign(text) == 0 for text in texts], bool)
            table.dropped["stored zero"] += int(is_zero[codes].sum())
            places = np.flatnonzero((is_filled & ~is_zero)[codes])
            item, row = np.divmod(places, len(numbers))
            fields = users.take(row), as_cells(items).take(item), cells.take(places).cast("string")
            yield Block(numbers[row], [fields[at] for at in positions])

    table.notes.append(
        f"Read users from {label(table, user_at)}, and an item from each of "
        f"{counted(len(items), 'column')}, {quoted(items[0])} to {quoted(items[-1])}."
    )
    return replace(
        table, columns=["1", "2", "3"], has_header=False, read=read, layout="wide", first_row=()
    )


def explode(blocks: Iterable[Block], position: int, sep: str | None) -> Iterator[Block]:
    """Repeat each row for every entry of the list in one of its cells, if that column has lists."""
    has_lists = False
    for block in blocks:
        cells = block.columns[position]
        if not has_lists:  # a few ids may be in brackets too, as the film [REC] is
            sample = [cell for cell in cells[:100].to_pylist() if cell.strip()]
            bracketed = matching(r"(?s)\s*[\[{(].*[\]})]\s*")(cells[:100]).true_count
            has_lists = 2 * bracketed > len(sample) and any(map(_SURE_LIST.fullmatch, sample))
        if has_lists or sep:
            lists = [split_list(cell, sep, has_lists) or [""] for cell in cells.to_pylist()]
            rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
            entries = as_cells([entry for entries in lists for entry in entries])
            columns = [entries if c is cells else c.take(rows) for c in block.columns]
            yield Block(block.row_numbers[rows], columns)
        else:
            yield block


def split_list(cell: str, sep: str | None, is_written_out: bool = False) -> list[str]:
    """The entries of ``a|b``, or of a list as JSON, Python, NumPy, Spark or PostgreSQL write it."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] in ("[]", "{}", "()") and (
        is_written_out or _SURE_LIST.fullmatch(cell)
    ):
        with suppress(ValueError, RecursionError):
            return _flattened(json.loads(cell, parse_float=str))
        bare = r"[^\s,][^,]*" if "," in cell or not re.search(r"""["']|\d\s+\d""", cell) else r"\S+"
        entries = list(map(_unquoted, re.findall(f"{_QUOTED}|{bare}", cell[1:-1], re.S)))
    else:
        entries = cell.split(None if sep == " " else sep) if sep else [cell]
    return [entry for entry in entries if entry.strip()]


def _flattened(value: object) -> list[str]:
    if isinstance(value, list):
        return [entry for part in value for entry in _flattened(part)]
    return [] if value in (None, "", {}) else [as_json(value)]


def _unquoted(entry: str) -> str:
    with suppress(ValueError, SyntaxError):
        if re.fullmatch(_QUOTED, entry):
            return str(ast.literal_eval(entry)) if "\\" in entry else entry[1:-1]
    return "" if entry.strip() in ("None", "NULL", "null", "nan") else entry
