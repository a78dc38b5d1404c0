"""What the embedding models share: one table of users and items, trained on triples."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import torch
from torch import Tensor, nn

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.models.base import (
    InnerProductScorer,
    Model,
    ModelData,
    RowReduction,
    Scorer,
    adam,
    copy_weights,
    make_room,
)
from tvdiff_pyg.models.embedding.propagation import normalized_adjacency
from tvdiff_pyg.models.embedding.sampler import TripleSampler
from tvdiff_pyg.models.embedding.settings import EmbeddingSettings
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.stage import Stage
from tvdiff_pyg.sparse import SparseMatrix

SettingsT = TypeVar("SettingsT", bound=EmbeddingSettings)

# The gradient, two moments, the best weights, and a step's propagated copies.
_TABLES_IN_TRAINING = 7


class EmbeddingModel(Model[SettingsT]):
    """A model with a row of ``table`` for each user, and after those for each item.

    A batch holds row numbers of that table, as ``[pairs, (user, item, negative)]``, so that a
    step gathers once.
    """

    distribution = "softmax"
    row_reduction: ClassVar[RowReduction] = "mean"

    def __init__(self, data: ModelData, settings: SettingsT | None = None) -> None:
        super().__init__(data, settings)
        shape = (self.num_users + self.num_items, self._table_width)
        what = f"{type(self).__name__}'s table at hidden={self.settings.hidden}"
        require_memory(4 * shape[0] * shape[1], torch.device("cpu"), what, "Lower hidden.")
        self.table = nn.Parameter(torch.empty(shape))
        with torch.no_grad():
            self._initialize()

    @cached_property
    def triples(self) -> TripleSampler:
        return TripleSampler(self.graph)

    @cached_property
    def adjacency(self) -> SparseMatrix:
        return normalized_adjacency(self.edge_index, (self.num_users, self.num_items))

    def embeddings(self) -> Tensor:
        """The final vectors of the users and then the items."""
        return self.table

    def warm_start(self, earlier: Self) -> None:
        copy_weights(earlier, self)
        make_room(self.table, earlier.num_users, self.num_users)

    def stages(self) -> list[Stage]:
        self._require_training_memory(self.settings.batch_size)
        return [
            Stage(self.batches, self.loss, adam(self.parameters(), self.settings.learning_rate))
        ]

    def batches(self) -> Sequence[Any]:
        """One epoch: each training pair once, with a uniform negative."""
        return in_batches(self.triples.epoch(), self.settings.batch_size)

    def loss(self, batch: Any) -> dict[str, Tensor]:
        """The ``loss`` of one of :meth:`batches`, and its terms."""
        raise NotImplementedError

    def scorer(self) -> Scorer:
        final = self.embeddings().detach()
        return InnerProductScorer(
            lambda _, users: final[require_users(users)], final[self.num_users :]
        )

    @property
    def _table_width(self) -> int:
        return self.settings.hidden

    def _initialize(self) -> None:
        nn.init.xavier_uniform_(self.table[: self.num_users])
        nn.init.xavier_uniform_(self.table[self.num_users :])

    def _step_floats(self, rows: int) -> int:
        """Roughly how many numbers a step on that many pairs holds, beside the table's copies."""
        return 12 * rows * self._table_width

    def _require_training_memory(self, batch_size: int) -> None:
        step = self._step_floats(min(batch_size, self.graph.nnz))
        require_memory(
            4 * (_TABLES_IN_TRAINING * self.table.numel() + step),
            self.device,
            f"Training {type(self).__name__} at hidden={self.settings.hidden} and {batch_size=}",
            "Lower hidden or batch_size.",
        )


def in_batches(rows: Tensor, batch_size: int) -> Sequence[Tensor]:
    batches: Sequence[Tensor] = rows.split(batch_size)
    return batches


def gather(table: Tensor, nodes: Tensor) -> Tensor:
    """``table[nodes]``, with a backward pass that adds instead of sorting."""
    return table.index_select(0, nodes.flatten()).view(*nodes.shape, *table.shape[1:])


def require_users(users: Tensor | None) -> Tensor:
    """A scorer's users, who must have rows in the table."""
    if users is None:
        raise SettingsError(
            "This model learns a vector for each user, so it cannot score a new basket. Use one "
            "that reads a history, such as tvdiff or ease."
        )
    return users
