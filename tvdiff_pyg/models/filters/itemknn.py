"""ItemKNN."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.models.filters.blocks import row_blocks
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.nn import SparseMatrix
from tvdiff_pyg.nn.filters import filter_rows, to_signal
from tvdiff_pyg.settings.filters import ItemKNNSettings

_BYTES_PER_NEIGHBOR = 64  # The table, and the sparse matrix that is sorted out of it.


class ItemKNN(Model[ItemKNNSettings]):
    """Deshpande and Karypis, Item-Based Top-N Recommendation Algorithms, ACM TOIS 2004.

    An item scores the sum of its similarities to those of its nearest neighbours that are in the
    history. The similarity is the cosine ``shared users / (√(d_i d_j) + shrinkage)``.
    """

    settings_class = ItemKNNSettings

    neighbors: Tensor
    """``[items, k]``, nearest first. A tie goes to the lower item number."""
    similarity: Tensor

    def __init__(
        self, data: HeteroData | SparseMatrix, settings: ItemKNNSettings | None = None
    ) -> None:
        super().__init__(data, settings)
        self.register_buffer("neighbors", torch.empty(self.num_items, 0, dtype=torch.long))
        self.register_buffer("similarity", torch.empty(self.num_items, 0))

    def fit(self) -> None:
        s, by_item = self.settings, self.graph.t()
        k = min(s.neighbors, self.num_items)
        needed = _BYTES_PER_NEIGHBOR * self.num_items * k
        require_memory(needed, self.device, f"ItemKNN at neighbors={k}", "Lower neighbors.")
        self.neighbors = self.neighbors.new_empty(self.num_items, k)
        self.similarity = self.similarity.new_empty(self.num_items, k)
        norm = by_item.row_sums().clamp(min=1).sqrt()
        for rows, block in row_blocks(by_item):
            shared = (by_item @ to_signal(block)).t().contiguous()
            cosine = shared.div_(norm[rows].outer(norm).add_(s.shrinkage))
            cosine.diagonal(rows.start).zero_()
            self.neighbors[rows] = _stable_top_k(cosine, k)
            self.similarity[rows] = cosine.gather(1, self.neighbors[rows])

    def scorer(self) -> Scorer:
        item, place = self.similarity.nonzero().t()
        weights = SparseMatrix.from_edge_index(
            torch.stack([item, self.neighbors[item, place]]),
            (self.num_items, self.num_items),
            self.similarity[item, place],
        )
        if self.settings.normalize:
            weights = weights.normalized(1, 0)
        return lambda history, _: filter_rows(lambda rows: weights @ to_signal(rows), history)


def _stable_top_k(values: Tensor, k: int) -> Tensor:
    """The columns of each row's largest values, the lower first in a tie, with no full sort."""
    # The bits of a float that is not negative order as it does, which leaves room for the column.
    keys = values.view(torch.int32).long().bitwise_left_shift_(32)
    return keys.sub_(torch.arange(values.size(1), device=values.device)).topk(k).indices
