"""JSON Lines: one object a line."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from tvdiff_pyg.datasets.files.table import Block, Table, in_blocks
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.text import quoted

_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}
# Numbers stay text, so that an id keeps every digit. NaN is how pandas marks a missing value.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_INFINITIES.get)
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def jsonl_table(name: str, sample: list[str], lines: Iterator[str], first_number: int) -> Table:
    """A table whose columns are the keys that occur in the ``sample`` of its first lines."""

    def records(text: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(text, first_number):
            if line.strip():
                yield number, _record(name, number, line)

    def as_text(value: Any, number: int, key: str) -> str:
        if isinstance(value, list | dict) and not table.allows_lists:
            raise DataError(
                f"In line {number:,} of {name}, {quoted(key)} holds a list or an object. "
                "Write one line for each interaction, with plain values."
            )
        if isinstance(value, float) and not table.allows_lists:
            return ""  # A log drops and counts the row. A catalogue refuses an infinity.
        return "" if value is None else value if isinstance(value, str) else _ENCODER.encode(value)

    def read(positions: list[int]) -> Iterator[Block]:
        for block in in_blocks(records(lines)):
            columns = [
                [as_text(record.get(keys[at]), number, keys[at]) for number, record in block]
                for at in positions
            ]
            yield Block([number for number, _ in block], columns)

    keys = list({key: None for _, record in records(sample) for key in record})
    table = Table(name, keys, has_header=True, read=read)
    return table


def _record(name: str, number: int, line: str) -> dict[str, Any]:
    try:
        record = _DECODER.decode(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise DataError(
            f"Line {number:,} of {name} is not a whole JSON object: {quoted(line.strip())}. JSON "
            "Lines has one object on each line, and nothing else."
        )
    return record
