"""A column as its distinct texts, so that Python looks at each only once."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files.table import Cells, Integers, as_cells
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.text import quoted


class _Part(NamedTuple):
    where: str
    row_numbers: Integers
    cells: Cells
    keys: Cells


class TextColumn:
    """Gathers blocks of cells. A subclass judges each new text, and can name the row of a fault."""

    def __init__(self, where: str = "") -> None:
        self.where = where
        """The column and its file, as messages name them."""
        self._met = as_cells([])
        self._codes: list[Integers] = [np.empty(0, np.uint8)]
        self._waiting: list[_Part] = []
        self._waiting_rows = 0

    def add(self, row_numbers: Integers, cells: Cells) -> None:
        self._waiting.append(_Part(self.where, row_numbers, cells, self._keys(cells)))
        self._waiting_rows += len(cells)
        if self._waiting_rows > 3 * len(self._met):  # each pass hashes the texts met so far again
            self._encode()

    def codes(self) -> Integers:
        """Which of the texts each row has. They are numbered as they first occur."""
        self._encode()
        pa.default_memory_pool().release_unused()
        self._codes = [np.concatenate(self._codes)]
        return self._codes[0]

    def keep(self, rows: NDArray[np.bool_]) -> None:
        self._codes = [self.codes()[rows]]

    @property
    def texts(self) -> list[str]:
        self._encode()
        return list(self._met.to_pylist())

    def _keys(self, cells: Cells) -> Cells:
        """What is to be judged of each cell."""
        return cells

    def _judge(self, keys: list[str]) -> None:
        """Called with the keys that have not occurred before."""

    def _error(self, key: str, fault: str) -> DataError:
        """About the first cell with a key that is being judged."""
        part, at = next((p, at) for p in self._waiting if (at := p.keys.index(key).as_py()) >= 0)
        cell = quoted(part.cells[at].as_py().strip())
        return DataError(f"In row {part.row_numbers[at]:,}, {part.where}: {cell} {fault}")

    def _encode(self) -> None:
        if self._waiting_rows:
            met = len(self._met)
            keys = pa.chunked_array([self._met, *(part.keys for part in self._waiting)])
            encoded = keys.dictionary_encode().combine_chunks()
            self._met = encoded.dictionary
            self._judge(self._met[met:].to_pylist())
            codes = encoded.indices[met:].to_numpy()
            self._codes.append(codes.astype(np.min_scalar_type(len(self._met))))
        self._waiting, self._waiting_rows = [], 0
