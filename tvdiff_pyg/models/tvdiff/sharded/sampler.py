"""Negatives for vectors that are divided by width."""

from typing import Any

import torch
from torch import Tensor

from tvdiff_pyg.models.tvdiff.sharded.columns import Columns
from tvdiff_pyg.nn import ARGumbelSampler
from tvdiff_pyg.shard import Pending
from tvdiff_pyg.sparse import SparseMatrix


class ShardedSampler(ARGumbelSampler):
    """Draws by the law of ``whole``. Each shard draws for its own rows, and all get every row."""

    def __init__(self, whole: ARGumbelSampler, columns: Columns) -> None:
        super().__init__(whole.gamma, whole.epsilon, whole.decay, whole.pool)
        self.columns = columns

    def forward(self, *arguments: Any, **keywords: Any) -> SparseMatrix:
        negatives = super().forward(*arguments, **keywords)
        self.columns.shard.sum_(negatives.col)  # The other shards' rows are zeros until now.
        return negatives

    def _draw(
        self,
        users: Tensor,
        items: Tensor,
        pool: Tensor,
        seen: SparseMatrix,
        temperature: Tensor,
        count: int,
    ) -> Tensor:
        own = self.columns.shard.span(len(users))
        seen = seen.select(torch.arange(own.start, own.stop))
        with self.columns.own_noise(items.device):
            drawn = super()._draw(users, items, pool, seen, temperature[own], count)
        return self.columns.pad_rows(drawn, len(users))

    def _start_scoring(self, users: Tensor, items: Tensor) -> Pending:
        return self.columns.sum_to_rows(self._scores(users, items))
