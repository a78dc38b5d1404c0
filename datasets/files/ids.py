"""Turning a column of ids into numbers."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.distinct import TextColumn
from tvdiff_pyg.datasets.files.table import HALF_CHARACTER, as_cells, as_mask
from tvdiff_pyg.datasets.files.values import ERROR_CELLS
from tvdiff_pyg.options import option
from tvdiff_pyg.text import clean, listed, quoted

MISSING = -1
NULLS = frozenset(r"NULL null \N NA N/A n/a <NA> nan NaN None undefined (null)".split())  # noqa: SIM905
"""What programs write for a missing id. Each could also be a real one."""

_FAULT = rf"""[\n\r{HALF_CHARACTER}]|^[\[{{](["'].*["']|\{{.*|".*":.*|\d+,.*)[\]}}]$"""
_FLOAT = re.compile(r"(0|-?[1-9]\d{0,14})\.(\d+)")
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d|\d{16,}\.0")
_FEWEST_NUMBERS = 10


class IdColumn(TextColumn):
    """Its ``missing`` ids are those given, or else the ``NULLS`` that stand out."""

    def __init__(self, where: str = "", missing: Collection[str] | None = None) -> None:
        super().__init__(where)
        self.notes: list[str] = []
        self._missing = missing
        self._spellings: list[str] = []

    def finish(self) -> tuple[list[str], NDArray[np.int32]]:
        """The ids as they first occur, and each row's number among them, or ``MISSING``."""
        codes, spellings = self.codes(), _without_point_zero(self._spellings)
        ids = dict.fromkeys(spellings, MISSING)
        nulls = self._nulls(spellings) if self._missing is None else self._missing
        if found := sorted(ids.keys() & nulls):
            self.notes.append(
                f"Took {listed(found)} in {self.where} for a missing id. If it is a real one, use "
                f"{option('missing_ids', 'none')}."
            )
        missing = {"", *found, *ERROR_CELLS}
        kept = [id_ for id_ in ids if id_ not in missing]
        ids.update(zip(kept, range(len(kept)), strict=True))
        self._note_doubts(kept)
        return kept, np.fromiter(map(ids.__getitem__, spellings), np.int32)[codes]

    def _judge(self, keys: list[str]) -> None:
        ids = list(map(clean, keys))
        is_faulty = as_mask(pc.match_substring_regex(as_cells(ids), _FAULT))
        is_faulty |= np.fromiter(map(len, ids), int) > limits.ID_CHARACTERS
        if is_faulty.any():
            at = is_faulty.argmax()
            raise self._error(keys[at], _fault(ids[at]))
        self._spellings += ids

    def _nulls(self, spellings: list[str]) -> Collection[str]:
        """All of them among numbers. Among other ids, one that is by far the commonest."""
        if NULLS.isdisjoint(spellings):
            return ()
        others = [at for at, id_ in enumerate(spellings) if id_ and id_ not in NULLS]
        if not others:
            return NULLS if len(NULLS.intersection(spellings)) == 1 else ()
        if sum(spellings[at].lstrip("-")[:1].isdecimal() for at in others) >= 0.9 * len(others):
            return NULLS
        counts = np.bincount(self.codes())
        is_common = (counts > 2 * counts[others].max()).tolist()
        return NULLS & {id_ for id_, common in zip(spellings, is_common, strict=True) if common}

    def _note_doubts(self, ids: list[str]) -> None:
        if rounded := next(filter(_ROUNDED.fullmatch, ids), None):
            self.notes.append(
                f"Ids such as {quoted(rounded)} in {self.where} look rounded, which merges "
                "different ids. If so, export the column again as text."
            )
        words = [id_ for id_ in ids if not id_[0].isdecimal()]
        if len(words) == 1 and len(ids) > _FEWEST_NUMBERS:
            self.notes.append(
                f"{quoted(words[0])} is the only id in {self.where} that is not a number. If it "
                f"stands for a missing one, use {option('missing_ids', words[0])}."
            )


def _without_point_zero(ids: list[str]) -> list[str]:
    """pandas saves whole ids as floats in a column with gaps. Among 1.1 and 1.2, 1.0 is meant."""
    floats = [found for id_ in ids if "." in id_ and (found := _FLOAT.fullmatch(id_))]
    if not floats or any(found[2].strip("0") for found in floats):
        return ids
    whole = {found[0]: found[1] for found in floats}
    return list(map(whole.get, ids, ids))


def _fault(id_: str) -> str:
    if len(id_) > limits.ID_CHARACTERS:
        return (
            f"is over the limit of {limits.ID_CHARACTERS:,} characters for an id. Check the column "
            "and the file's quotes."
        )
    if HALF_CHARACTER in id_:
        return "holds a lone surrogate, which is half of a character such as an emoji. Mend it."
    if "\n" in id_ or "\r" in id_:
        return (
            "spans lines, so a stray quote may have joined rows. Mend it, or read quotes as text "
            f"with {option('quotes', False)}."
        )
    return "is a list or an object, and not an id. Give each interaction a row of plain values."
