"""The one value that a model is built from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.interactions.features import ItemFeatures
from tvdiff_pyg.interactions.history import History
from tvdiff_pyg.sparse.matrix import SparseMatrix


@dataclass(frozen=True, eq=False)
class Interactions:
    """Rows of (user, item), in which a pair may come several times.

    Attributes:
        edge_index: ``[2, rows]`` user and item numbers.
        shape: The numbers of users and items.
        time: Each row's float64 seconds, on a clock that all users share.
        edge_weight: How much each row counts. Each is above 0.
        ordered: Whether each user's rows run from the first to the latest. Times need that.
        repeats: Whether an item that a user already has is worth recommending again.
        features: The items' features.
        cold_start: Whether only the items that have no row are to be ranked.
    """

    edge_index: Tensor
    shape: tuple[int, int]
    time: Tensor | None = None
    edge_weight: Tensor | None = None
    ordered: bool = False
    repeats: bool = False
    features: ItemFeatures | None = None
    cold_start: bool = False

    @classmethod
    def of(cls, data: "Interactions | HeteroData | SparseMatrix") -> "Interactions":
        """From a users x items matrix, or from a graph's ``('user', 'rates', 'item')`` edges.

        The edges' ``time`` and ``edge_weight`` are read where they exist, and so are the items'
        ``x`` and their ``('item', 'has', 'token')`` edges.
        """
        if isinstance(data, Interactions):
            return data
        if isinstance(data, SparseMatrix):
            return cls(data.edge_index, data.shape)
        edges = data["user", "rates", "item"]
        shape = (data["user"].num_nodes, data["item"].num_nodes)
        weight, features = edges.get("edge_weight"), ItemFeatures.of(data)
        rows = cls(edges.edge_index, shape, edge_weight=weight, features=features)
        if "time" not in edges:
            return rows
        timed = replace(rows, time=edges.time.double(), ordered=True)
        return timed[edges.time.argsort(stable=True)]

    def __len__(self) -> int:
        return self.edge_index.size(1)

    def __getitem__(self, rows: Tensor) -> Self:
        """The rows that a mask or an index picks."""
        return replace(
            self,
            edge_index=self.edge_index[:, rows],
            time=None if self.time is None else self.time[rows],
            edge_weight=None if self.edge_weight is None else self.edge_weight[rows],
        )

    def followed_by(self, later: "Interactions") -> Self:
        """These rows and then another's, which has the same columns."""

        def joined(first: Tensor | None, second: Tensor | None) -> Tensor | None:
            return None if first is None or second is None else torch.cat([first, second])

        return replace(
            self,
            edge_index=torch.cat([self.edge_index, later.edge_index], dim=1),
            time=joined(self.time, later.time),
            edge_weight=joined(self.edge_weight, later.edge_weight),
        )

    def sorted(self) -> Self:
        """By user and then item, unless their order means something."""
        if self.ordered:
            return self
        return self[(self.user * self.shape[1] + self.item).argsort(stable=True)]

    def resized(self, shape: tuple[int, int]) -> Self:
        """Without the users and items beyond ``shape``, which must have no row."""
        return replace(self, shape=shape, features=self.features and self.features.first(shape[1]))

    def to(self, device: torch.device | str) -> Self:
        if torch.device(device) == self.device:
            return self
        return replace(
            self,
            edge_index=self.edge_index.to(device),
            time=None if self.time is None else self.time.to(device),
            edge_weight=None if self.edge_weight is None else self.edge_weight.to(device),
            features=self.features and self.features.to(device),
        )

    @property
    def user(self) -> Tensor:
        return self.edge_index[0]

    @property
    def item(self) -> Tensor:
        return self.edge_index[1]

    @property
    def device(self) -> torch.device:
        return self.edge_index.device

    @property
    def is_plain(self) -> bool:
        """Whether the rows are bare pairs, each of which comes once."""
        return not self.ordered and not self.repeats and self.edge_weight is None

    @cached_property
    def now(self) -> float:
        """The latest time, or 0 with no times."""
        return 0.0 if self.time is None or not len(self) else float(self.time.max())

    @cached_property
    def span(self) -> float:
        """The seconds that the rows cover, without the earliest 1%, which may be stray dates."""
        if self.time is None or not len(self):
            return 1.0
        return self.now - float(self.time.kthvalue(len(self) // 100 + 1).values) or 1.0

    @cached_property
    def steps_back(self) -> Tensor:
        """How many of its user's rows come after each row."""
        return _from_the_end(self.user, torch.arange(len(self), device=self.device))

    @cached_property
    def history(self) -> History:
        """Each distinct pair once, sorted by user and then item.

        A pair's weight is log₂(1 + the sum of its rows' weights), so that a weight of 1 stays 1
        and one huge order cannot drown the rest.
        """
        keys, pair, count = torch.unique(
            self.user * self.shape[1] + self.item, return_inverse=True, return_counts=True
        )
        user, item = keys // self.shape[1], keys % self.shape[1]
        pairs = SparseMatrix.from_entries(user, item, self.shape)
        rows = torch.arange(len(self), device=self.device)
        last = torch.zeros_like(keys).scatter_reduce(0, pair, rows, "amax")
        weight = pairs.value
        if self.edge_weight is not None:
            total = torch.zeros_like(weight, dtype=torch.float64)
            weight = total.index_add(0, pair, self.edge_weight.double()).add(1).log2().float()
        time = torch.full_like(weight, torch.nan, dtype=torch.float64)
        if self.time is not None:
            time = self.time[last]
        steps_back = _from_the_end(user, last)
        return History(pairs.layout, pairs.value, weight, count.float(), steps_back, time)


def _from_the_end(user: Tensor, turn: Tensor) -> Tensor:
    """For each row, how many of the same user's rows have a later ``turn``."""
    order = turn.argsort()
    order = order[user[order].argsort(stable=True)]
    ends = torch.bincount(user).cumsum(0)
    later = ends[user[order]] - 1 - torch.arange(len(user), device=user.device)
    return torch.empty_like(later).index_copy_(0, order, later)
