"""ItemKNN."""

import torch
from torch import Tensor

from tvdiff_pyg.models.base import Model, ModelData, Scorer
from tvdiff_pyg.models.filters.itemknn.settings import INFO, ItemKNNSettings
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse.neighbors import nearest_items, neighbor_graph, neighbor_scores

_BYTES_PER_NEIGHBOR = 64  # The table, and the sparse matrix that is sorted out of it.


@register_model(INFO)
class ItemKNN(Model[ItemKNNSettings]):
    """Deshpande and Karypis, Item-Based Top-N Recommendation Algorithms, ACM TOIS 2004.

    An item scores the sum of its similarities to those of its nearest neighbours that are in the
    history. The similarity is the cosine ``shared users / (√(d_i d_j) + shrinkage)``.
    """

    neighbors: Tensor
    similarity: Tensor

    def __init__(self, data: ModelData, settings: ItemKNNSettings | None = None) -> None:
        super().__init__(data, settings)
        self.register_buffer("neighbors", torch.empty(self.num_items, 0, dtype=torch.long))
        self.register_buffer("similarity", torch.empty(self.num_items, 0))

    def fit(self) -> None:
        s = self.settings
        k = min(s.neighbors, self.num_items)
        needed = _BYTES_PER_NEIGHBOR * self.num_items * k
        require_memory(needed, self.device, f"ItemKNN at neighbors={k}", "Lower neighbors.")
        self.neighbors, self.similarity = nearest_items(self.graph, k, s.shrinkage)

    def scorer(self) -> Scorer:
        graph = neighbor_graph(self.neighbors, self.similarity)
        if self.settings.normalize:
            graph = graph.normalized(1, 0)
        return lambda history, _: neighbor_scores(graph, history)
