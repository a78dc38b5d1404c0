"""Writing rows as they come, in each output format."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from rich.cells import cell_len

from tvdiff_pyg.options import option
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.text import counted, plain, quoted

OutputRows = Iterable[Sequence[Any]]

_NUMERIC = {"rank": "int32", "orders": "int64", "score": "float64", "effect": "float64"}
_FORMULA_STARTS = tuple("=+-@")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_BLOCK_ROWS = 512  # Few enough to be freed before the garbage collector starts to walk them.
_GROUP_ROWS = 2**16
_TEXTS_KEPT = 2**17


def write_table(file: TextIO, columns: Sequence[str], rows: OutputRows) -> None:
    """Aligned columns that are never folded or cut, so that ids can be copied."""
    widths = [0] * len(columns)
    lines = [list(columns)]
    for block in _blocks(rows):
        lines += ([_shown(value) for value in row] for row in block)
        for at, cells in enumerate(zip(*lines, strict=True)):
            widths[at] = max(widths[at], *map(cell_len, cells))
        for line in lines:
            file.write("  ".join(map(_padded, line, columns, widths)).rstrip(" ") + "\n")
        lines = []


def write_csv(
    file: TextIO, columns: Sequence[str], rows: OutputRows, escape_formulas: bool
) -> None:
    """With ``escape_formulas``, text that a spreadsheet would compute gets a leading ``'``."""
    escaped: dict[str, None] = {}
    on_screen = file.isatty()

    def cell(value: str | None) -> str:
        text = value or ""
        if escape_formulas and _is_formula(text):
            escaped[text] = None
            text = f"'{text}"
        text = plain(text) if on_screen else text
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

    file.write(",".join(columns) + "\n")
    _write_lines(file, ",".join(["%s"] * len(columns)), columns, rows, cell)
    if escaped:
        warn(
            f"Put an apostrophe before {counted(len(escaped), 'value')} that a spreadsheet would "
            f"take for a formula, such as {quoted(next(iter(escaped)))}. For exact text use "
            f"{option('escape_formulas', False)}, or the jsonl or parquet format."
        )


def write_jsonl(file: TextIO, columns: Sequence[str], rows: OutputRows) -> None:
    line = "{" + ", ".join(f'"{name}": %s' for name in columns) + "}"
    _write_lines(file, line, columns, rows, json.dumps)


def write_parquet(path: Path, columns: Sequence[str], rows: OutputRows) -> None:
    from pyarrow.parquet import ParquetWriter

    schema, tables = _as_arrow(columns, rows)
    with path.open("wb") as file, ParquetWriter(file, schema) as writer:
        for table in tables:
            writer.write_table(table)


def write_database(address: str, table: str, columns: Sequence[str], rows: OutputRows) -> None:
    from tvdiff_pyg.database import writing

    writing.write_table(address, table, *_as_arrow(columns, rows))


def _as_arrow(columns: Sequence[str], rows: OutputRows) -> tuple[Any, Iterator[Any]]:
    """The rows' schema, and a table for each block of them."""
    import pyarrow as pa

    schema = pa.schema([(name, _NUMERIC.get(name, "string")) for name in columns])
    blocks = (list(map(list, zip(*block, strict=True))) for block in _blocks(rows, _GROUP_ROWS))
    return schema, (pa.table(block, schema=schema) for block in blocks)


def _write_lines(
    file: TextIO, line: str, columns: Sequence[str], rows: OutputRows, spell: Callable[[Any], str]
) -> None:
    """Each distinct text is spelt once, which makes this several times quicker than ``csv``."""
    spelt, line = lru_cache(_TEXTS_KEPT)(spell), line + "\n"
    for block in _blocks(rows):
        named = zip(columns, zip(*block, strict=True), strict=True)
        cells = [values if name in _NUMERIC else map(spelt, values) for name, values in named]
        file.write("".join([line % row for row in zip(*cells, strict=True)]))


def _blocks(rows: OutputRows, size: int = _BLOCK_ROWS) -> Iterator[list[Sequence[Any]]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, size)), [])


def _is_formula(text: str) -> bool:
    text = text.lstrip()  # Spreadsheets may skip a leading space, tab or return.
    return text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text)


def _shown(value: Any) -> str:
    return (
        f"{value:.4f}" if isinstance(value, float) else plain("" if value is None else str(value))
    )


def _padded(text: str, column: str, width: int) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if column in _NUMERIC else text + padding
