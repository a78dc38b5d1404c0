"""JSON objects: one on each line, or all in one array."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.table import Block, Table, as_cells
from tvdiff_pyg.errors import DataError, NoRowsError
from tvdiff_pyg.text import quoted

_BLOCK_RECORDS = 1000
_NEXT_OBJECT = re.compile(r"[\s,\[]*(?=\{)")
# Numbers stay text, so that an id keeps every digit. NaN is how pandas marks a missing value.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None if name == "NaN" else name
)


def json_table(name: str, pieces: Iterable[str], first_line: int | None) -> Table:
    """A table whose columns are the keys that occur in the first block of records.

    A record's number is that of its line, or with no ``first_line``, its place in the array.
    """
    records = _records(name, pieces, first_line)
    blocks = iter(lambda: list(islice(records, _BLOCK_RECORDS)), [])
    first = next(blocks, [])
    keys = list({key: None for _, record in first for key in record})
    if not keys:
        raise NoRowsError(f"{name} has no rows of data.")

    def read(positions: list[int]) -> Iterator[Block]:
        for block in chain([first], blocks):
            columns = ([as_json(record.get(keys[at])) for _, record in block] for at in positions)
            yield Block(np.array([number for number, _ in block]), list(map(as_cells, columns)))

    return Table(name, keys, has_header=True, read=read)


def as_json(value: Any) -> str:
    """Text as it is, nothing as empty text, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def _records(
    name: str, pieces: Iterable[str], first_line: int | None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """An object at a time, so that even an array is never in memory."""
    text, end, number = "", 0, first_line or 0
    for piece in pieces:
        text, end = text[end:] + piece, 0
        with suppress(ValueError, RecursionError):  # the next piece may complete the object
            while found := _NEXT_OBJECT.match(text, end):
                record, after = _DECODER.raw_decode(text, found.end())
                number += text.count("\n", end, after) if first_line else 1
                yield number, record
                end = after
        if len(text) - end > limits.LINE_CHARACTERS:
            break
    if (rest := text[end:].lstrip("[, \t\n")).strip() != ("" if first_line else "]"):
        number += text.count("\n", end, len(text) - len(rest)) if first_line else 1
        line = quoted(rest.partition("\n")[0])
        raise DataError(
            f"{'Line' if first_line else 'Entry'} {number:,} of {name} is not a whole JSON object: "
            f"{line}. Write one object on each line, or one array of objects."
        )
