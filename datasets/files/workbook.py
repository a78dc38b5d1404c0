"""A sheet of an ``.xlsx`` workbook, through openpyxl."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from tvdiff_pyg.datasets.files.advice import LayoutError
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.options import option
from tvdiff_pyg.progress import Task
from tvdiff_pyg.text import listed, quoted

_BLOCK_ROWS = 1000


@contextmanager
def open_sheet(path: Path, name: str | None) -> Iterator[tuple[Iterator[str], list[str]]]:
    """The named sheet, or the first visible one, as CSV, and notes on the other sheets."""
    require_extra("openpyxl", "xlsx")
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it would not save
        with _explaining(path):
            book = load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            titles = [sheet.title for sheet in sheets]
            if name is not None and name not in titles:
                raise DataError(f"{path} has no sheet {quoted(name)}, only {listed(titles)}.")
            notes = []
            if name is None and len(titles) > 1:
                notes.append(
                    f"Only the sheet {quoted(titles[0])} was read, not {listed(titles[1:])}. "
                    f"Choose another as in {option('sheet', titles[1])}."
                )
            try:
                yield _lines(path, book[name or titles[0]]), notes
            except DataError as error:
                if not notes:
                    raise
                raise LayoutError(str(error), *notes) from None


def _lines(path: Path, sheet: Any) -> Iterator[str]:
    sheet.reset_dimensions()  # some programs record too small a size, which would hide rows
    task = Task(f"Reading {path}")
    with _explaining(path):
        rows, width, count = iter(sheet.values), 0, 0
        while block := list(islice(rows, _BLOCK_ROWS)):
            width, count, text = width or max(map(len, block)), count + len(block), io.StringIO()
            task.reach(count)
            for row in block:
                cells = [*row, *[None] * (width - len(row))]
                is_filled = any(cell is not None for cell in row)
                csv.writer(text).writerow(cells if is_filled else [])
            yield re.sub(r"\r\n?", "\n", text.getvalue())
    task.finish()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise DataError(
            f"Cannot read {path} as a workbook ({error}). Save it again, with no password."
        ) from None
