"""What some users have had, in the form in which it is scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Histories(NamedTuple):
    """Each row's distinct items, the latest first. Row r lies at ``start[r] : start[r + 1]``."""

    start: NDArray[np.int64]
    item: NDArray[np.int32]
    weight: NDArray[np.float32]
    """log₂(1 + the sum of the pair's weights), so that one huge order cannot drown the rest."""
    times_had: NDArray[np.float32]
    time: NDArray[np.float64]
    """When the item was last had, in seconds, or NaN for "just now"."""

    @classmethod
    def of(
        cls,
        user: ArrayLike,
        item: ArrayLike,
        num_users: int,
        time: ArrayLike | None = None,
        weight: ArrayLike | None = None,
    ) -> "Histories":
        """From rows in which each user's run from the first to the latest. A pair may repeat."""
        user, item = np.asarray(user, np.int64), np.asarray(item, np.int64)
        keys = user * (item.max(initial=0) + 1) + item
        order = keys.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        count = np.diff(firsts, append=len(keys))
        last = order[firsts + count - 1]
        total = np.ones(len(last))
        if weight is not None and len(last):
            total = np.add.reduceat(np.asarray(weight, np.float64)[order], firsts)
        turn = (user[last] * len(keys) - last).argsort()
        last = last[turn]
        return cls(
            _starts(np.bincount(user[last], minlength=num_users)),
            item[last].astype(np.int32),
            np.log2(1 + total[turn]).astype(np.float32),
            count[turn].astype(np.float32),
            np.full(len(last), np.nan) if time is None else np.asarray(time, np.float64)[last],
        )

    @classmethod
    def joined(cls, parts: Sequence["Histories"]) -> "Histories":
        """The rows of each part in turn."""
        columns = list(zip(*parts, strict=True))[1:]
        start = _starts(np.concatenate([part.degree for part in parts]))
        return cls(start, *map(np.concatenate, columns))

    @property
    def num_rows(self) -> int:
        return len(self.start) - 1

    @property
    def degree(self) -> NDArray[np.int64]:
        return self.start[1:] - self.start[:-1]

    @property
    def row(self) -> NDArray[np.int64]:
        """Each entry's row."""
        return np.repeat(np.arange(self.num_rows), self.degree)

    @property
    def steps_back(self) -> NDArray[np.int64]:
        """0 for each row's latest item, 1 for the one before, and so on."""
        return np.arange(len(self.item)) - np.repeat(self.start[:-1], self.degree)

    def items_of(self, row: int) -> NDArray[np.int32]:
        return self.item[self.start[row] : self.start[row + 1]]

    def select(self, rows: ArrayLike) -> "Histories":
        """These rows, in this order. A row of −1 is an empty history."""
        rows = np.asarray(rows, np.int64)
        first = self.start[rows]
        degree = (self.start[rows + 1] - first) * (rows >= 0)
        start = _starts(degree)
        return self._take(start, np.arange(start[-1]) + np.repeat(first - start[:-1], degree))

    def keep(self, kept: NDArray[np.bool_]) -> "Histories":
        """Only the entries that a mask keeps."""
        return self._take(_starts(kept)[self.start], np.flatnonzero(kept))

    def _take(self, start: NDArray[np.int64], entries: NDArray[np.int64]) -> "Histories":
        _, item, weight, times_had, time = self
        return Histories(start, item[entries], weight[entries], times_had[entries], time[entries])


def _starts(lengths: NDArray[np.integer] | NDArray[np.bool_]) -> NDArray[np.int64]:
    start = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=start[1:])
    return start
