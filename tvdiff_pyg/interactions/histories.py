"""What some users have had, in the form in which it is scored."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tvdiff_pyg.interactions.sorting import sort_stably, starts_a_run

if TYPE_CHECKING:
    import torch

    from tvdiff_pyg.interactions.history import History

HABITS = ("orders", "orders_with_it", "orders_since", "in_last_few", "in_last_many", "usual_gap")
_FADES_BY_ORDER = (0.6, 0.9)


class Histories(NamedTuple):
    """Each row's distinct items, the latest first. Row r lies at ``start[r] : start[r + 1]``.

    Attributes:
        weight: log₂(1 + the sum of the pair's weights), so one huge order cannot drown the rest.
        time: When the item was last had, in seconds, or NaN for "just now".
        in_cart: Whether the item came with the request.
        habits: With orders, a column for each of :data:`HABITS`. The gap is in seconds.
    """

    start: NDArray[np.int64]
    item: NDArray[np.int32]
    weight: NDArray[np.float32]
    times_had: NDArray[np.float32]
    time: NDArray[np.float64]
    in_cart: NDArray[np.bool_]
    habits: NDArray[np.float32]

    @classmethod
    def of(
        cls,
        user: ArrayLike,
        item: ArrayLike,
        num_users: int,
        time: NDArray[np.float64] | None = None,
        weight: ArrayLike | None = None,
        order: NDArray[np.integer] | None = None,
    ) -> "Histories":
        """From rows in which each user's run from the first to the latest. A pair may repeat."""
        user, item = np.asarray(user, np.int64), np.asarray(item, np.int64)
        keys = user * (item.max(initial=0) + 1) + item
        by_pair, firsts = sort_stably(keys), np.flatnonzero(starts_a_run(keys))
        count = np.diff(firsts, append=len(keys))
        last, total = by_pair[firsts + count - 1], np.ones(len(firsts), np.float32)
        if weight is not None and len(last):
            total = np.add.reduceat(np.asarray(weight, np.float64)[by_pair], firsts)
        habits = np.zeros((len(last), 0), np.float32)
        if order is not None:
            times = np.zeros(len(keys)) if time is None else time
            habits = _habits(user[by_pair], order[by_pair], times[by_pair], count)
        turn = sort_stably((user[last] + 1) * len(keys) - last)
        last = last[turn]
        return cls(
            _starts(np.bincount(user[last], minlength=num_users)),
            item[last].astype(np.int32),
            np.log2(1 + total[turn]).astype(np.float32),
            count[turn].astype(np.float32),
            np.full(len(last), np.nan) if time is None else time[last],
            np.zeros(len(last), bool),
            habits[turn],
        )

    @property
    def num_rows(self) -> int:
        return len(self.start) - 1

    @property
    def degree(self) -> NDArray[np.int64]:
        return self.start[1:] - self.start[:-1]

    @property
    def row(self) -> NDArray[np.int64]:
        """Each entry's row."""
        return np.arange(self.num_rows).repeat(self.degree)

    @property
    def steps_back(self) -> NDArray[np.int64]:
        """0 for each row's latest item, 1 for the one before, and so on."""
        return np.arange(len(self.item)) - self.start[:-1].repeat(self.degree)

    def items_of(self, row: int) -> NDArray[np.int32]:
        return self.item[self.start[row] : self.start[row + 1]]

    def select(self, rows: ArrayLike) -> "Histories":
        """These rows, in this order. A row of −1 is an empty history."""
        rows = np.asarray(rows, np.int64)
        if len(rows) == 1 and rows[0] >= 0:
            return self.span(slice(rows[0], rows[0] + 1))
        first = self.start[rows]
        return self._runs(first, (self.start[rows + 1] - first) * (rows >= 0))

    def span(self, rows: slice) -> "Histories":
        """A view of consecutive rows."""
        start = self.start[rows.start : rows.stop + 1]
        return self._take(start - start[0], slice(start[0], start[-1]))

    def first(self, count: int) -> "Histories":
        """Each row's latest items."""
        if len(self.item) <= count or self.degree.max() <= count:
            return self
        return self._runs(self.start[:-1], np.minimum(self.degree, count))

    def keep(self, kept: NDArray[np.bool_]) -> "Histories":
        """Only the entries that a mask keeps."""
        return self._take(_starts(kept)[self.start], np.flatnonzero(kept))

    def among_first(self, num_items: int) -> "Histories":
        """Without the items of higher numbers."""
        return self if self.item.max(initial=0) < num_items else self.keep(self.item < num_items)

    def with_carts(self, carts: "Histories", weighted: bool) -> "Histories":
        """Each row with its cart's items as its latest, as if they had just been had."""
        own, added = (rows.row << 32 | rows.item for rows in (self, carts))
        _, old, new = np.intersect1d(own, added, assume_unique=True, return_indices=True)
        weight, count = carts.weight.copy(), carts.times_had.copy()
        habits = np.zeros((len(added), self.habits.shape[1]), np.float32)
        habits[new], count[new] = self.habits[old], count[new] + self.times_had[old]
        if weighted:
            weight[new] = np.log2(np.exp2(weight[new]) + np.exp2(self.weight[old]) - 1)
        in_cart = np.ones(len(added), bool)
        latest: list[NDArray[Any]] = [carts.item, weight, count, carts.time, in_cart, habits]
        rows = np.concatenate([added, own]) >> 32
        kept = np.delete(np.arange(len(rows)), len(added) + old)
        kept = kept[rows[kept].argsort(kind="stable")]
        columns = (np.concatenate(both)[kept] for both in zip(latest, self._columns, strict=True))
        return Histories(_starts(np.bincount(rows[kept], minlength=self.num_rows)), *columns)

    def as_tensors(self, num_items: int, device: "torch.device | str") -> "History":
        """The form that a torch model reads, in which each row's items are sorted."""
        import torch

        from tvdiff_pyg.interactions.history import History
        from tvdiff_pyg.sparse.layout import Layout

        order = sort_stably(self.row * num_items + self.item)
        columns = (
            self.item.astype(np.int64),
            self.weight,
            self.times_had,
            self.steps_back,
            self.time,
        )
        item, *others = (torch.from_numpy(column[order]).to(device) for column in columns)
        layout = Layout.from_degree(torch.from_numpy(self.degree), item, num_items)
        return History(layout, torch.ones_like(others[0]), *others)

    @property
    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self[1:]

    def _runs(self, first: NDArray[np.int64], degree: NDArray[np.int64]) -> "Histories":
        start = _starts(degree)
        return self._take(start, np.arange(start[-1]) + (first - start[:-1]).repeat(degree))

    def _take(self, start: NDArray[np.int64], entries: NDArray[np.int64] | slice) -> "Histories":
        return Histories(start, *(column[entries] for column in self._columns))


def _habits(
    user: NDArray[np.int64], order: NDArray[Any], time: NDArray[np.float64], count: NDArray[Any]
) -> NDArray[np.float32]:
    """For rows that are sorted by pair, and each pair's number of rows."""
    if not len(user):
        return np.zeros((0, len(HABITS)), np.float32)
    orders, own = np.unique(user << 32 | order, return_inverse=True)
    made = np.bincount(orders >> 32)
    since, firsts = made.cumsum()[user] - 1 - own, _starts(count)[:-1]
    is_new = np.diff(own, prepend=-1) != 0  # An order's second line of an item adds nothing.
    is_new[firsts] = True
    held, *faded = (np.add.reduceat(is_new * f**since, firsts) for f in (1.0, *_FADES_BY_ORDER))
    gap = (time[firsts + count - 1] - time[firsts]) / (held - 1).clip(min=1)
    columns = (made[user[firsts]], held, np.minimum.reduceat(since, firsts), *faded, gap)
    return np.stack(columns, 1, dtype=np.float32)


def _starts(lengths: NDArray[np.integer] | NDArray[np.bool_]) -> NDArray[np.int64]:
    start = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=start[1:])
    return start
