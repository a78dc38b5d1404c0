"""Writing rows as they come, in each output format."""

import csv
import glob
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import duckdb
from rich.cells import cell_len

from tvdiff_pyg.datasets.files.table import in_blocks
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.text import counted, plain, quoted

Rows = Iterable[Sequence[Any]]

_NUMERIC = {"rank": "INTEGER", "score": "DOUBLE", "effect": "DOUBLE"}
_FORMULA_STARTS = tuple("=+-@")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def write_table(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    """Aligned columns that are never folded or cut, so that ids can be copied."""
    widths = [0] * len(columns)
    lines = [list(columns)]
    for block in in_blocks(rows):
        lines += ([_shown(value) for value in row] for row in block)
        for at, cells in enumerate(zip(*lines, strict=True)):
            widths[at] = max(widths[at], *map(cell_len, cells))
        for line in lines:
            file.write("  ".join(map(_padded, line, columns, widths)).rstrip(" ") + "\n")
        lines = []


def write_csv(file: TextIO, columns: Sequence[str], rows: Rows, escape_formulas: bool) -> None:
    """With ``escape_formulas``, text that a spreadsheet would compute gets a leading ``'``."""
    escaped: dict[str, None] = {}
    on_screen = file.isatty()

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if escape_formulas and _is_formula(value):
            escaped[value] = None
            value = f"'{value}"
        return plain(value) if on_screen else value

    writer = csv.writer(_LineFeeds(file))
    writer.writerow(columns)
    writer.writerows(map(cell, row) for row in rows)
    if escaped:
        warn(
            f"Put an apostrophe before {counted(len(escaped), 'value')} that a spreadsheet would "
            f"take for a formula, such as {quoted(next(iter(escaped)))}. For exact text use "
            f"{option('escape_formulas', False)}, or the jsonl or parquet format."
        )


def write_jsonl(file: TextIO, columns: Sequence[str], rows: Rows) -> None:
    file.writelines(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def write_parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """Rows pass through a temporary file, so that they are never all in memory."""
    types = {name: _NUMERIC.get(name, "VARCHAR") for name in columns}
    with TemporaryDirectory(prefix="tvdiff-") as folder:
        spool = Path(folder, "rows.jsonl")
        with spool.open("w") as file:
            write_jsonl(file, columns, rows)
        try:
            with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
                database.execute("SET enable_progress_bar = false")
                table = database.read_json(
                    glob.escape(str(spool)),
                    columns=types,
                    format="newline_delimited",
                    hive_partitioning=False,
                )
                table.write_parquet(str(path.absolute()), use_tmp_file=False)
        except duckdb.Error as error:
            raise OSError(str(error).splitlines()[0]) from None


class _LineFeeds:
    """Ends each row with LF. Told to do so itself, ``csv`` would leave a bare CR unquoted."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, row: str) -> None:
        self._file.write(row.removesuffix("\r\n") + "\n")


def _is_formula(text: str) -> bool:
    text = text.lstrip()  # Spreadsheets may skip a leading space, tab or return.
    return text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text)


def _shown(value: Any) -> str:
    return f"{value:.4f}" if isinstance(value, float) else plain(str(value or ""))


def _padded(text: str, column: str, width: int) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if column in _NUMERIC else text + padding
