"""What a catalogue's cells hold: text, a category, a list, a number or a vector."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal

import numpy as np

from tvdiff_pyg.datasets.files.columns import TITLE, matches
from tvdiff_pyg.datasets.files.reshaping import split_list
from tvdiff_pyg.datasets.files.table import as_cells
from tvdiff_pyg.datasets.files.values import (
    Floats,
    free_text,
    is_missing,
    parse_number,
    rating_column,
)
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.text import counted, quoted

Kind = Literal["text", "category", "list", "number", "vector", "availability", "title"]

_NOT_FINITE = re.compile(r"[-+]?(inf|infinity|∞|\d[\d.]*e\+?(309|3[1-9]\d|[4-9]\d\d|\d{4,}))", re.I)
_CODE_NAME = re.compile(r"(^|[\W_])(?i:id|code)$|[a-z](Id|ID|Code)$")
_VECTOR_ENTRY = re.compile(r"""[^\s,;|\[\]{}()"']+""")
_LIST_NAME = re.compile("tags|genres|categories|keywords|labels", re.I)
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
    lists = split_lists(filled, list_sep)
    entries = [entry for entries in lists for entry in entries]
    if sum(len(entry.split()) for entry in entries) > _MOST_WORDS_IN_A_CATEGORY * len(entries):
        return "text"
    if any(entries != [cell] for entries, cell in zip(lists, filled, strict=True)):
        is_usual = 2 * sum(len(entries) > 1 for entries in lists) > len(lists)
        recurs = 2 * len(set(entries)) <= len(entries)
        if filled[0].startswith("[") or _LIST_NAME.search(name):
            return "list"
        if _separator(filled, list_sep) == list_sep and (is_usual or recurs):
            return "list"
        if (is_usual and recurs) or _entries_mix(lists):  # a comma also occurs in Acme, Inc.
            return "list"
    return "category" if 2 * len(distinct) <= len(filled) else "text"


def odd_one_out(cells: Sequence[str]) -> int | None:
    """Where a column that is mostly numbers or vectors first holds something else."""
    filled = [at for at, cell in enumerate(cells) if not is_missing(cell)]
    odd = (at for at in filled if not (_is_number(cells[at]) or _are_vectors([cells[at]])))
    most = len(filled) // _CELLS_FOR_AN_ODD_ONE
    found = list(islice(odd, most + 1))
    return found[0] if 0 < len(found) <= most else None


def split_lists(cells: Sequence[str], list_sep: str) -> list[list[str]]:
    """Each cell's distinct entries."""
    sep = _separator(cells, list_sep)
    return [list(dict.fromkeys(filter(None, map(free_text, split_list(c, sep))))) for c in cells]


def read_numbers(
    cells: Sequence[str], rows: Sequence[int], where: str, decimal: str | None, sep: str | None
) -> Floats:
    """NaN where a cell is empty."""
    for row, cell in zip(rows, cells, strict=True):
        if _NOT_FINITE.fullmatch(cell):
            raise _error(row, where, f"{quoted(cell)} is not a finite number. Mend or empty it.")
    column = rating_column(decimal, sep, "These must be numbers", "number_cols")
    column.where = where
    column.add(np.array(rows), as_cells(cells))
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


def _separator(cells: Sequence[str], list_sep: str) -> str:
    """If the default separator does not occur in a column, a semicolon or a comma may."""
    usual = "|;," if list_sep == "|" else ""
    return next((sep for sep in usual if any(sep in cell for cell in cells)), list_sep)


def _entries_mix(lists: list[list[str]]) -> bool:
    """Whether most entries of the longer lists also occur in other company."""
    distinct = set(map(tuple, lists))
    counts = Counter(entry for entries in distinct for entry in entries)
    recur = [counts[entry] > 1 for entries in distinct if len(entries) > 1 for entry in entries]
    return 2 * sum(recur) > len(recur)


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
