"""What a catalogue's cells hold: text, a category, a list, a number or a vector."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal

import numpy as np

from tvdiff_pyg.datasets.files.columns import TITLE, matches
from tvdiff_pyg.datasets.files.values import Floats, is_missing, parse_number, rating_column
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.text import clean, counted, quoted

Kind = Literal["text", "category", "list", "number", "vector", "availability"]

_NOT_FINITE = re.compile(
    r"[-+]?(nan|inf|infinity|∞|\d[\d.]*e\+?(309|3[1-9]\d|[4-9]\d\d|\d{4,}))", re.I
)
_CODE_NAME = re.compile(r"(^|[\W_])(?i:id|code)$|[a-z](Id|ID|Code)$")
_VECTOR_ENTRY = re.compile(r"""[^\s,;|\[\]{}()"']+""")
_MOST_WORDS_IN_A_CATEGORY = 5
_CELLS_FOR_AN_ODD_ONE = 4


def guess_kind(name: str, cells: Sequence[str], list_sep: str) -> Kind:
    filled = [cell for cell in cells if not is_missing(cell)]
    distinct = list(dict.fromkeys(filled))
    if not distinct or matches([name], TITLE):
        return "text"
    if all(map(_is_number, distinct)):
        return "category" if _CODE_NAME.search(name) else "number"
    if _are_vectors(distinct):
        return "vector"
    lists = [split_list(cell, list_sep) for cell in filled]
    entries = [entry for entries in lists for entry in entries]
    if sum(len(entry.split()) for entry in entries) > _MOST_WORDS_IN_A_CATEGORY * len(entries):
        return "text"
    if any(entries != [cell] for entries, cell in zip(lists, filled, strict=True)):
        is_usual = 2 * sum(len(entries) > 1 for entries in lists) > len(lists)
        if is_usual or 2 * len(set(entries)) <= len(entries) or filled[0].startswith("["):
            return "list"
    return "category" if 2 * len(distinct) <= len(filled) else "text"


def odd_one_out(cells: Sequence[str]) -> int | None:
    """Where a column that is mostly numbers or vectors first holds something else."""
    filled = [at for at, cell in enumerate(cells) if not is_missing(cell)]
    odd = (at for at in filled if not (_is_number(cells[at]) or _are_vectors([cells[at]])))
    most = len(filled) // _CELLS_FOR_AN_ODD_ONE
    found = list(islice(odd, most + 1))
    return found[0] if 0 < len(found) <= most else None


def split_list(cell: str, sep: str) -> list[str]:
    """The distinct entries of ``a|b``, or of a list as JSON or Python writes it."""
    entries = _bracketed(cell)
    if entries is None:
        entries = cell.split(None if sep == " " else sep)
    return list(dict.fromkeys(filter(None, map(whole_text, entries))))


def whole_text(cell: str) -> str:
    """Half of an emoji, where a text was cut short, could be neither stored nor shown."""
    return clean(cell).encode(errors="replace").decode()


def read_numbers(
    cells: Sequence[str], rows: Sequence[int], where: str, decimal: str | None, sep: str | None
) -> Floats:
    """NaN where a cell is empty."""
    for row, cell in zip(rows, cells, strict=True):
        if _NOT_FINITE.fullmatch(cell):
            raise _error(row, where, f"{quoted(cell)} is not a finite number. Mend or empty it.")
    column = rating_column(decimal, sep, "These must be numbers", "number_cols")
    column.where = where
    column.add(rows, cells)
    return column.finish(np.nan_to_num)


def read_vectors(cells: Sequence[str], rows: Sequence[int], where: str) -> Floats:
    """Zeros where a cell is empty."""
    vectors = np.zeros((len(cells), 0))
    for at, (row, cell) in enumerate(zip(rows, cells, strict=True)):
        if is_missing(cell) or not (entries := _VECTOR_ENTRY.findall(cell)):
            continue
        if not vectors.size:
            vectors = np.zeros((len(cells), len(entries)))
        if len(entries) != vectors.shape[1]:
            found = f"{counted(len(entries), 'number')}, and the first has {vectors.shape[1]}"
            raise _error(row, where, f"the vector has {found}. All must be equally long.")
        try:
            vectors[at] = [float(entry) for entry in entries]
        except ValueError:
            vectors[at] = np.nan
        if not np.isfinite(vectors[at]).all():
            raise _error(row, where, f"{quoted(cell)} is not a list of finite numbers.")
    return vectors


def _bracketed(cell: str) -> list[str] | None:
    if cell.startswith("[") and cell.endswith("]"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return _flattened(parse(cell))
    return None


def _flattened(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [entry for part in value for entry in _flattened(part)]
    return [] if value is None else [str(value)]


def _is_number(text: str) -> bool:
    for mark in ".,":
        with suppress(ValueError):
            parse_number(text, mark)
            return text.lower() not in ("yes", "no", "true", "false")
    return bool(_NOT_FINITE.fullmatch(text))


def _are_vectors(cells: Sequence[str]) -> bool:
    """Lists of numbers with fractions. Lists of whole numbers are likelier to be codes."""
    has_fractions = False
    for entries in map(_VECTOR_ENTRY.findall, cells):
        try:
            numbers = [float(entry) for entry in entries]
        except ValueError:
            return False
        has_fractions = has_fractions or (len(numbers) > 1 and any(n % 1 > 0 for n in numbers))
    return has_fractions


def _error(row: int, where: str, fault: str) -> DataError:
    return DataError(f"In row {row:,}, {where}: {fault}")
