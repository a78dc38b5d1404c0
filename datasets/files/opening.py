"""From a path to a table, whatever the file's format."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TypeVar

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.advice import LayoutError, QuoteError
from tvdiff_pyg.datasets.files.columns import Keys
from tvdiff_pyg.datasets.files.delimited import DelimitedText
from tvdiff_pyg.datasets.files.dialect import find_dialect
from tvdiff_pyg.datasets.files.lines import read_text, whole_lines
from tvdiff_pyg.datasets.files.records import json_table
from tvdiff_pyg.datasets.files.table import Table
from tvdiff_pyg.datasets.files.typed import parquet_table
from tvdiff_pyg.datasets.files.workbook import open_sheet
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings

_T = TypeVar("_T")

_SAMPLE_LINES = 1000
_JSON_ARRAY = re.compile(r"\s*\[\s*(\{\s*[\"}]|\]\s*$)")
_JSON_OBJECT = re.compile(r'\s*\{\s*("|\}|$)')
_TEXT_OPTIONS = ("sep", "quotes", "escape")
_UNREADABLE = {
    ".xls .xlsb .ods .numbers": "a kind of spreadsheet that is not read. Save it as CSV or .xlsx",
    ".zip .bz2 .xz .zst .7z .tar .tgz": "an archive. Unpack it, or use gzip",
    ".arrow .feather .orc .avro .duckdb .pkl": "in a format that is not read. Export it as Parquet",
}


@contextmanager
def open_file(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file for one pass, unless it is too large or of a kind that is not read."""
    for suffixes, advice in _UNREADABLE.items():
        if path.suffix.lower() in suffixes.split():
            raise DataError(f"{path} is {advice}.")
    field_limit = csv.field_size_limit(limits.LINE_CHARACTERS)
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise DataError(
                f"{path} is over the limit of {limits.FILE_BYTES >> 30} GiB. Use a part."
            )
        with path.open("rb") as file:
            if file.peek(16).startswith(b"SQLite format 3\0"):
                raise DataError(f"{path} is a SQLite database. Export its table as CSV or Parquet.")
            yield file
    except (OSError, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {cause}. Check the path and the file.") from None
    finally:
        csv.field_size_limit(field_limit)


def is_parquet(file: io.BufferedReader, settings: DataSettings) -> bool:
    is_marked = file.peek(4).startswith(b"PAR1")
    return settings.layout == "parquet" or (is_marked and settings.layout in ("auto", "wide"))


@contextmanager
def open_table(
    path: Path,
    settings: DataSettings,
    keys: Keys,
    expect_adjacency: bool = False,
) -> Iterator[Table]:
    """Open a file for one pass. ``keys`` are the two columns by which to know its header."""
    with open_file(path) as file:
        if is_parquet(file, settings):
            yield parquet_table(str(path), [path], settings)
        elif path.suffix.lower() in (".xlsx", ".xlsm"):
            settings.refuse(_TEXT_OPTIONS, f"{path} is a workbook")
            with open_sheet(path, settings.sheet) as (rows, notes):
                as_csv = settings.model_copy(update={"sep": ","})
                table = _text_table(str(path), rows, as_csv, keys, expect_adjacency)
                table.notes += notes
                yield table
        else:
            settings.refuse(["sheet"], f"{path} is not a workbook")
            text = read_text(path, file, settings.encoding)
            yield _text_table(str(path), text, settings, keys, expect_adjacency)


def read_side_file(read: Callable[[DataSettings], _T], settings: DataSettings, advice: str) -> _T:
    """Read a table of items. Of the options for the main file, only the encoding always applies."""
    usual = DataSettings(encoding=settings.encoding)
    try:
        try:
            return read(usual)
        except QuoteError:
            # Not at first, since a log with no quoting often goes with a quoted catalogue.
            quoting = {"quotes": settings.quotes, "escape": settings.escape}
            return read(usual.model_copy(update=quoting))
    except QuoteError:
        raise
    except LayoutError as error:
        raise DataError(f"{error.cause} {advice}") from None


def _text_table(
    name: str, text: Iterator[str], settings: DataSettings, keys: Keys, expect_adjacency: bool
) -> Table:
    skipped, head = settings.skip_rows or 0, next(text, "")
    may_be_json = settings.layout in ("auto", "wide", "jsonl")
    not_for_json = (*_TEXT_OPTIONS, "header"), f"{name} is not text with separators"
    if may_be_json and not skipped and _JSON_ARRAY.match(head):
        settings.refuse(*not_for_json)
        return json_table(name, chain([head], text), first_line=None)

    pieces = whole_lines(name, chain([head], text), skipped)
    head = next(pieces, "") + next(pieces, "")  # the first may be the little that skipping left
    sample = [f"{line}\n" for line in head.split("\n", _SAMPLE_LINES)[:-1]]
    filled = [line for line in sample if line.strip()]
    if not filled:
        after = f" after {option('skip_rows', skipped)}" if skipped else ""
        raise DataError(f"{name} is empty{after}.")
    pieces = chain([head], pieces)
    objects = [bool(_JSON_OBJECT.match(line)) for line in filled]
    is_json = objects[0] or 2 * sum(objects) > len(objects)
    if settings.layout == "jsonl" or (may_be_json and is_json):
        settings.refuse(*not_for_json)
        return json_table(name, pieces, first_line=skipped + 1)
    dialect = find_dialect(name, sample, settings, keys, expect_adjacency)
    return DelimitedText(name, pieces, dialect, settings).table
