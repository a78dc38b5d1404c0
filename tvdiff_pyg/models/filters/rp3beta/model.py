"""RP3β."""

import torch
from torch import Tensor

from tvdiff_pyg.models.base import Model, ModelData, Scorer
from tvdiff_pyg.models.filters.rp3beta.settings import INFO, RP3BetaSettings
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse.blocks import row_blocks
from tvdiff_pyg.sparse.filters import filter_rows, spread
from tvdiff_pyg.sparse.neighbors import neighbor_graph, stable_top_k

_BYTES_PER_NEIGHBOR = 64  # The table, and the sparse matrix that is sorted out of it.


@register_model(INFO)
class RP3Beta(Model[RP3BetaSettings]):
    """Paudel et al., Updatable, Accurate, Diverse, and Scalable Recommendations for Interactive
    Applications, ACM TiiS 2016.

    Item ``i`` of a history gives another item ``j`` the sum, over the users ``u`` of both, of
    ``1 / ((d_i d_u)^α d_j^β)``, if that is among its ``neighbors`` largest.
    """

    neighbors: Tensor
    walks: Tensor

    def __init__(self, data: ModelData, settings: RP3BetaSettings | None = None) -> None:
        super().__init__(data, settings)
        self.register_buffer("neighbors", torch.empty(self.num_items, 0, dtype=torch.long))
        self.register_buffer("walks", torch.empty(self.num_items, 0))

    def fit(self) -> None:
        s = self.settings
        k = min(s.neighbors, self.num_items)
        needed = _BYTES_PER_NEIGHBOR * self.num_items * k
        require_memory(needed, self.device, f"RP3beta at neighbors={k}", "Lower neighbors.")
        self.neighbors = self.neighbors.new_empty(self.num_items, k)
        self.walks = self.walks.new_empty(self.num_items, k)
        to_items = self.graph.normalized(s.walk_power, s.popularity_power)
        for rows, to_users in row_blocks(self.graph.t().normalized(s.walk_power, 0)):
            walks = spread(to_users, to_items).t().contiguous()
            walks.diagonal(rows.start).zero_()
            self.neighbors[rows] = stable_top_k(walks, k)
            self.walks[rows] = walks.gather(1, self.neighbors[rows])

    def scorer(self) -> Scorer:
        graph = neighbor_graph(self.neighbors, self.walks)
        if self.settings.normalize:
            graph = graph.normalized(1, 0)
        return lambda history, _: filter_rows(lambda rows: spread(rows, graph), history)
