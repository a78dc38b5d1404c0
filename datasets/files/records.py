"""JSON objects: one on each line, or all in one array."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.table import Block, Table, as_cells
from tvdiff_pyg.errors import DataError, NoRowsError
from tvdiff_pyg.text import quoted

Records = Iterator[tuple[int, dict[str, Any]]]
"""Each with its number."""

_BLOCK_RECORDS = 1000
_BETWEEN = re.compile(r"[\s,\[\]]*")
# Numbers stay text, so that an id keeps every digit. NaN is how pandas marks a missing value.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None if name == "NaN" else name
)


def json_table(name: str, records: Records) -> Table:
    """A table whose columns are the keys that occur in the first block of records."""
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


def line_records(name: str, pieces: Iterable[str], first_number: int) -> Records:
    lines = chain.from_iterable(piece.split("\n")[:-1] for piece in pieces)
    for number, line in enumerate(map(str.strip, lines), first_number):
        if line:
            record, end = _decode(line, 0)
            if end < len(line):
                raise DataError(
                    f"Line {number:,} of {name} is not a whole JSON object: {quoted(line)}. Write "
                    "one object on each line, or one array of objects."
                )
            yield number, record


def array_records(name: str, pieces: Iterable[str]) -> Records:
    """An object at a time, so that the array is never in memory."""
    text, end, number = "", 0, 1
    for piece in pieces:
        text, end = text[end:] + piece, 0
        while between := _BETWEEN.match(text, end):
            record, after = _decode(text, between.end())
            if after == between.end():
                break
            yield number, record
            end, number = after, number + 1
        if len(text) - end > limits.LINE_CHARACTERS:
            break
    if "".join(text[end:].split()) not in ("]", ",]", "[]"):
        rest = quoted(text[end:].lstrip(",[ \n"))
        raise DataError(f"The array in {name} is damaged or cut short at entry {number:,}: {rest}.")


def _decode(text: str, start: int) -> tuple[dict[str, Any], int]:
    """The object at ``start`` and where it ends, which is at ``start`` if there is none."""
    try:
        record, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return {}, start
    return (record, end) if isinstance(record, dict) else ({}, start)
