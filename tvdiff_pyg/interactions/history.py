"""Users' histories, with what is known of each item in them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from tvdiff_pyg.sparse.layout import Layout
from tvdiff_pyg.sparse.matrix import SparseMatrix


@dataclass(frozen=True, eq=False)
class History(SparseMatrix):
    """Sparse rows of ones, as any model reads them, with four more numbers for each entry.

    Attributes:
        weight: How much the item counts. It is 1 where the data has no weights.
        count: How many times the user had it.
        steps_back: 0 for the user's latest item, 1 for the one before, and so on.
        time: When the user last had it, in float64 seconds, or NaN for "just now".
    """

    weight: Tensor
    count: Tensor
    steps_back: Tensor
    time: Tensor

    @classmethod
    def of(cls, rows: SparseMatrix) -> "History":
        """Plain rows as a history, in which each row's last entry is its latest."""
        if isinstance(rows, History):
            return rows
        places = torch.arange(rows.nnz, device=rows.device)
        steps_back = rows.layout.rowptr[1:][rows.row] - 1 - places
        ones = torch.ones_like(rows.value)
        now = torch.full_like(ones, torch.nan, dtype=torch.float64)
        return cls(rows.layout, rows.value, rows.value, ones, steps_back, now)

    def age(self, now: float) -> Tensor:
        """Each entry's seconds before ``now``, and 0 for one that is later or has no time."""
        return (now - self.time).nan_to_num(0).clamp(min=0).float()

    def select(self, rows: Tensor) -> "History":
        picked = self._places.select(rows)
        return History(picked.layout, *(column[picked.value] for column in self._columns))

    def keep(self, kept: Tensor) -> "History":
        """Only the entries that a mask keeps. The others' steps back stay as they were."""
        places = kept.nonzero().squeeze(1)
        picked = SparseMatrix.from_entries(self.row[places], self.col[places], self.shape, places)
        return History(picked.layout, *(column[picked.value] for column in self._columns))

    def first_items(self, count: int) -> "History":
        """Only the first ``count`` columns."""
        kept = self.keep(self.col < count)
        return History(Layout(kept.layout.rowptr, kept.col, count), *kept._columns)

    def latest(self, count: int) -> "History":
        """Each row's latest items."""
        return self.keep(self.steps_back < count)

    def to(self, device: torch.device | str) -> "History":
        return History(super().to(device).layout, *(column.to(device) for column in self._columns))

    @property
    def _columns(self) -> tuple[Tensor, ...]:
        return self.value, self.weight, self.count, self.steps_back, self.time

    @cached_property
    def _places(self) -> SparseMatrix:
        return self.with_value(torch.arange(self.nnz, device=self.device))
