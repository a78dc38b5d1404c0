"""Causal self-attention on sequences that lie end to end, so that no work goes to padding."""

import torch
from torch import Tensor, nn
from torch_geometric.utils import softmax

from tvdiff_pyg.sparse.layout import Layout, offsets
from tvdiff_pyg.sparse.matrix import SparseMatrix


def causal_graph(lengths: Tensor) -> SparseMatrix:
    """Links each place to itself and to the earlier places of its sequence."""
    start = offsets(lengths)[:-1].repeat_interleave(lengths)
    degree = torch.arange(len(start), device=start.device) - start + 1
    rowptr = offsets(degree)
    shift = (start - rowptr[:-1]).repeat_interleave(degree)
    earlier = torch.arange(len(shift), device=start.device) + shift
    return SparseMatrix.ones(Layout(rowptr, earlier, len(start)))


class AttentionBlock(nn.Module):
    """A block of SASRec's released code, in which the keys and values are not normalised."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.query_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))
        self.dropout = nn.Dropout(dropout)
        self.feed = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), self.dropout, nn.Linear(width, width), self.dropout
        )

    def forward(self, x: Tensor, graph: SparseMatrix) -> Tensor:
        """``[places, width]`` vectors, of which each attends to its row of ``graph``."""
        normed = self.query_norm(x)
        parts = (self.query(normed), self.key(x), self.value(x))
        heads = zip(*(part.chunk(self.heads, 1) for part in parts), strict=True)
        attended = torch.cat([self._attend(q, k, v, graph) for q, k, v in heads], 1)
        x = self.feed_norm(normed + self.merge(attended))
        out: Tensor = x + self.feed(x)
        return out

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, graph: SparseMatrix) -> Tensor:
        logits = graph.dots(query, key) * query.size(1) ** -0.5
        shares = softmax(logits, graph.row, num_nodes=len(query))
        return graph.with_value(self.dropout(shares)) @ value
