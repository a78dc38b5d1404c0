"""The one form that rows take, from the reader to the score."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions.edge_types import interaction_type
from tvdiff_pyg.interactions.features import ItemFeatures
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.interactions.outliers import now_and_span, outsized
from tvdiff_pyg.interactions.returns import quantities_left
from tvdiff_pyg.interactions.sorting import (
    Integers,
    Mask,
    first_places,
    is_among,
    order_of_times,
    sort_stably,
    starts_a_run,
)

if TYPE_CHECKING:
    import torch
    from torch import Tensor
    from torch_geometric.data import HeteroData

    from tvdiff_pyg.interactions.history import History
    from tvdiff_pyg.sparse import SparseMatrix

COLUMNS = ("timestamp", "weight", "order_key", "quantity")


@dataclass(frozen=True, eq=False)
class Interactions:
    """Rows of (user, item) in NumPy's arrays, in which a pair may come several times.

    :attr:`edge_index`, :attr:`edge_weight`, :attr:`time` and :attr:`history` are tensor views.
    Nothing else loads torch.

    Attributes:
        pairs: ``[2, rows]`` user and item numbers.
        shape: The numbers of users and items.
        timestamp: Each row's float64 seconds, on a clock that all users share.
        weight: How much each row counts. Each is above 0.
        order_key: One user's rows with the same key are one order.
        quantity: Only a :attr:`log` has it. It is below 0 for a return, and 0 for a dislike.
        ordered: Whether each user's rows run from the first to the latest. Times need that.
        repeats: Whether an item that a user already has is worth recommending again.
        features: The items' features.
        cold_start: Whether only the items that have no row are to be ranked.
        guests: A mask of the users who stand for one order with no customer.
        settled_from: The log of which these rows are what stands.
        device: Where the tensor views are made.
    """

    pairs: Integers
    shape: tuple[int, int]
    timestamp: NDArray[np.float64] | None = None
    weight: NDArray[np.float32] | None = None
    order_key: NDArray[np.int32] | None = None
    quantity: NDArray[np.float32] | None = None
    ordered: bool = False
    repeats: bool = False
    features: ItemFeatures | None = None
    cold_start: bool = False
    guests: Mask | None = None
    settled_from: "Interactions | None" = None
    device: str = "cpu"

    @classmethod
    def of(cls, data: "Interactions | HeteroData | SparseMatrix") -> "Interactions":
        """From a users x items matrix, or from a graph's edges from users to items.

        The edges' ``time`` and ``edge_weight`` are read where they exist, and so are the items'
        ``x`` and their ``('item', 'has', 'token')`` edges.
        """
        if isinstance(data, Interactions):
            return data
        from tvdiff_pyg.sparse import SparseMatrix

        if isinstance(data, SparseMatrix):
            return cls(data.edge_index.numpy(force=True), data.shape).to(data.device)
        users, _, items = edge_type = interaction_type(data)
        edges = data[edge_type]
        rows = cls(
            edges.edge_index.numpy(force=True),
            (data[users].num_nodes, data[items].num_nodes),
            edges.time.double().numpy(force=True) if "time" in edges else None,
            edges.edge_weight.float().numpy(force=True) if "edge_weight" in edges else None,
            ordered="time" in edges,
            features=ItemFeatures.of(data, items),
        )
        return (rows.sorted() if rows.ordered else rows).to(edges.edge_index.device)

    def __len__(self) -> int:
        return int(self.pairs.shape[1])

    def __getitem__(self, rows: Mask | Integers | slice) -> Self:
        if isinstance(rows, slice):
            pairs = self.pairs[:, rows]
        else:  # Both are several times faster than indexing a matrix's columns.
            pairs = self.pairs.compress(rows, 1) if rows.dtype == bool else self.pairs.take(rows, 1)
        return self._with(pairs, {name: column[rows] for name, column in self.columns.items()})

    @property
    def user(self) -> Integers:
        return self.pairs[0, :]

    @property
    def item(self) -> Integers:
        return self.pairs[1, :]

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        """The values that the rows have besides their pairs."""
        return {name: column for name in COLUMNS if (column := getattr(self, name)) is not None}

    @property
    def is_plain(self) -> bool:
        """Whether the rows are bare pairs, each of which comes once."""
        return not (self.ordered or self.repeats or self.columns.keys() & {"weight", "order_key"})

    @cached_property
    def order(self) -> Integers | None:
        """Each row's order, numbered from 0 as their first rows come."""
        if self.order_key is None:
            return None
        first = first_places(self.user.astype(np.int64) << 32 | self.order_key.view(np.uint32))
        numbers: Integers = np.cumsum(first == np.arange(len(self)), dtype=np.int32) - 1
        return numbers[first]

    @cached_property
    def is_first(self) -> Mask:
        """A mask of each pair's first row."""
        keys, is_first = self.keys(), np.zeros(len(self), bool)
        places = sort_stably(keys)
        is_first[places[starts_a_run(keys)]] = True
        return is_first

    @cached_property
    def outsized(self) -> Mask:
        """A mask of the users who have so many items that they would outweigh the rest."""
        return outsized(np.bincount(self.user[self.is_first], minlength=self.shape[0]), self.guests)

    @cached_property
    def now(self) -> float:
        """The latest time but for a few stray ones, or 0 with no times."""
        return now_and_span(self.timestamp)[0]

    @cached_property
    def span(self) -> float:
        """The seconds up to :attr:`now` that the rows cover, without the earliest 1%."""
        return now_and_span(self.timestamp)[1]

    def keys(self) -> NDArray[np.int64]:
        """A new array with one number for each pair, which rises by user and then by item."""
        keys = self.user.astype(np.int64)
        keys *= self.shape[1]
        keys += self.item
        return keys

    def among(self, others: "Interactions") -> Mask:
        """Which rows have a pair that the others have."""
        return is_among(self.keys(), replace(others, shape=self.shape).keys())

    def used(self) -> tuple[Mask, Mask]:
        """Which users, and which items, have a row."""
        users, items = (np.zeros(count, bool) for count in self.shape)
        users[self.user] = items[self.item] = True
        return users, items

    def sorted(self) -> Self:
        """By time, with returns last among equals. With no order at all, by user and then item."""
        if not self.ordered:
            return self[sort_stably(self.keys())]
        if self.timestamp is None:
            return self
        if self.quantity is not None and (self.quantity < 0).any():
            return self[np.lexsort((self.quantity < 0, self.timestamp))]
        is_sorted = (self.timestamp[1:] >= self.timestamp[:-1]).all()
        return self if is_sorted else self[order_of_times(self.timestamp)]

    def merged(self) -> Self:
        """Each pair once, sorted, at its earliest time and with its total weight."""
        keys, columns = self.keys(), {}
        if self.timestamp is None and self.weight is None:
            keys.sort()
        elif len(self):
            places, starts = sort_stably(keys), np.flatnonzero(starts_a_run(keys))
            if self.timestamp is not None:
                columns["timestamp"] = np.minimum.reduceat(self.timestamp[places], starts)
            if self.weight is not None:
                totals = np.add.reduceat(self.weight[places], starts, dtype=np.float64)
                columns["weight"] = totals.astype(np.float32)
            del places, starts
        else:
            return replace(self, order_key=None)
        keys = keys[starts_a_run(keys)]
        pairs = np.empty((2, len(keys)), self.pairs.dtype)
        np.divmod(keys, self.shape[1], out=(pairs[0], pairs[1]), casting="unsafe")
        return self._with(pairs, columns)

    def followed_by(self, later: "Interactions") -> Self:
        """These rows and then another's, whose returns take effect and whose orders join these."""
        logs = self.log, later.log
        names = logs[0].columns.keys() & logs[1].columns.keys()
        columns = {name: np.concatenate([log.columns[name] for log in logs]) for name in names}
        if any(log.quantity is not None for log in logs):
            ones = (log.columns.get("quantity", np.ones(len(log), np.float32)) for log in logs)
            columns["quantity"] = np.concatenate([*ones])
        return self._with(np.hstack([log.pairs for log in logs]), columns).sorted().settled()

    def resized(self, shape: tuple[int, int]) -> Self:
        """For more or fewer users and items. Those that go must have no row that stands."""
        log = self.settled_from
        return replace(
            self,
            shape=shape,
            features=self.features and self.features.resized(shape[1]),
            guests=None if self.guests is None else _resized(self.guests, shape[0]),
            settled_from=None
            if log is None
            else log[(log.user < shape[0]) & (log.item < shape[1])],
        )

    @property
    def log(self) -> Self:
        """Every row as it happened, with the returns and dislikes and what they took back."""
        log = self.settled_from
        return self if log is None else self._with(log.pairs, log.columns)

    def had(self) -> Self:
        """The log's rows without its returns and dislikes, as if nothing were ever taken back."""
        log = self.log
        return self if log.quantity is None else replace(log, quantity=None)[log.quantity > 0]

    def settled(self) -> Self:
        """What stands of a log, once each return has cancelled as much of the latest purchases."""
        if self.quantity is None:
            return self
        rows = replace(self, quantity=None)
        if (self.quantity <= 0).any():
            left = quantities_left(self.keys(), self.quantity, self.ordered)
            stands = left > 0
            rows = rows[stands]
            if rows.weight is not None:
                rows = replace(rows, weight=rows.weight * (left[stands] / self.quantity[stands]))
        return replace(rows.merged() if rows.is_plain else rows, settled_from=self)

    @cached_property
    def unwanted(self) -> Integers:
        """The sorted ``[2, pairs]`` that were sent back whole, or whose last word is a dislike."""
        log = self.log
        if log.quantity is None or (log.quantity > 0).all():
            return self.pairs[:, :0]
        is_last = log[::-1].is_first[::-1]
        refused = log[(log.quantity <= 0) & ~log.among(self) | (log.quantity == 0) & is_last]
        return refused.merged().pairs

    def to(self, device: "torch.device | str") -> Self:
        if str(device) == self.device:
            return self
        features = self.features and replace(self.features, device=str(device))
        return replace(self, features=features, device=str(device))

    @cached_property
    def edge_index(self) -> "Tensor":
        return self._tensor(np.ascontiguousarray(self.pairs, np.int64))

    @cached_property
    def edge_weight(self) -> "Tensor | None":
        return None if self.weight is None else self._tensor(self.weight)

    @cached_property
    def time(self) -> "Tensor | None":
        return None if self.timestamp is None else self._tensor(self.timestamp)

    @cached_property
    def histories(self) -> Histories:
        """Each user's distinct items, the latest first."""
        user, item = self.pairs
        return Histories.of(user, item, self.shape[0], self.timestamp, self.weight, self.order)

    @cached_property
    def history(self) -> "History":
        return self.histories.as_tensors(self.shape[1], self.device)

    def drop_views(self) -> None:
        """Free the large forms of the rows, which are made again if they are asked for."""
        for name in ("edge_index", "histories", "history"):
            vars(self).pop(name, None)

    def _tensor(self, array: NDArray[Any]) -> "Tensor":
        import torch

        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self.device)

    def _with(self, pairs: Integers, columns: dict[str, NDArray[Any]]) -> Self:
        changes: dict[str, Any] = dict.fromkeys(COLUMNS) | columns
        return replace(self, pairs=pairs, settled_from=None, **changes)


def _resized(mask: Mask, count: int) -> Mask:
    return np.pad(mask[:count], (0, max(0, count - len(mask))))
