"""Turning a column of ids into numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.cells import Cells, Distinct
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.text import clean, quoted

MISSING = -1

_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d|\d{16}\.0")
_SURROGATE = re.compile("[\ud800-\udfff]")
_FEWEST_NUMBERS = 10


class IdColumn(dict[str, int]):
    """Maps each spelling to its id's number, so that a spelling is cleaned only once."""

    def __init__(self) -> None:
        super().__init__({"": MISSING})
        self.where = ""
        self.ids: list[str] = []
        self._met: pa.Array = pa.nulls(0, pa.string())
        self._numbers = np.empty(0, np.int32)

    def __missing__(self, text: str) -> int:
        id_ = clean(text)
        if (number := self.get(id_)) is None:
            self._check(id_)
            number = self[id_] = len(self.ids)
            self.ids.append(id_)
        self[text] = number
        return number

    def encode(self, cells: Cells) -> NDArray[np.int32]:
        if isinstance(cells, Sequence):
            return np.fromiter(map(self.__getitem__, cells), np.int32, len(cells))
        met = len(self._met)
        if len(cells) < met:
            texts, codes = Distinct.of(cells)
            return self.encode(texts)[codes]
        # With many rows, it pays to show Arrow what it has met, and Python only what is new.
        encoded = pa.chunked_array([self._met, *cells.chunks]).dictionary_encode().combine_chunks()
        self._met = encoded.dictionary
        self._numbers = np.append(self._numbers, self.encode(self._met[met:].to_pylist()))
        places: NDArray[np.int32] = encoded.indices[met:].to_numpy()
        return self._numbers[places]

    def doubts(self) -> list[str]:
        """Notes on ids that were kept, but look like accidents."""
        notes = []
        if rounded := next(filter(_ROUNDED.fullmatch, self.ids), None):
            notes.append(
                f"Ids such as {quoted(rounded)} in {self.where} look rounded, which merges "
                "different ids. If so, export the column again as text."
            )
        words = [id_ for id_ in self.ids if not id_[0].isdecimal()]
        if len(words) == 1 and len(self.ids) > _FEWEST_NUMBERS:
            notes.append(
                f"{quoted(words[0])} is the only id in {self.where} that is not a number. It "
                "was kept: remove its rows if it is a label or stands for a missing value."
            )
        return notes

    def _check(self, id_: str) -> None:
        if len(id_) > limits.ID_CHARACTERS:
            raise DataError(
                f"The id {quoted(id_)} in {self.where} is over the limit of "
                f"{limits.ID_CHARACTERS:,} characters. Check the column and the file's quotes."
            )
        if "\n" in id_ or "\r" in id_:
            raise DataError(
                f"The id {quoted(id_)} in {self.where} spans lines, so a stray quote may have "
                f"joined rows. Mend it, or read quotes as text with {option('quotes', False)}."
            )
        check_whole_characters(id_, self.where)


def check_whole_characters(id_: str, where: str) -> None:
    if not id_.isascii() and _SURROGATE.search(id_):
        raise DataError(
            f"The id {quoted(id_)} in {where} holds a lone surrogate, which is half of a character "
            "such as an emoji. The text was probably cut short: mend or remove it."
        )
