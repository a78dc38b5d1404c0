"""UserKNN."""

import torch
from torch import Tensor

from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.models.filters.userknn.settings import INFO, UserKNNSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import block_size, row_blocks
from tvdiff_pyg.sparse.filters import spread
from tvdiff_pyg.sparse.neighbors import stable_top_k


@register_model(INFO)
class UserKNN(Model[UserKNNSettings]):
    """Sarwar et al., Analysis of Recommendation Algorithms for E-Commerce, EC 2000.

    An item scores the summed similarities of those of a history's nearest users who have it. With
    ``p`` as ``degree_power``, user ``v``'s is ``shared items / (d^(1−p) d_v^p + shrinkage)``.
    Neighbours are found when scoring, and a known user is not their own.
    """

    def scorer(self) -> Scorer:
        def score(history: SparseMatrix, users: Tensor | None) -> Tensor:
            scores = history.value.new_empty(history.shape)
            for rows, block in row_blocks(history, size=block_size(self.graph)):
                votes = self._nearest(block, None if users is None else users[rows])
                scores[rows] = spread(votes, self.graph).t()
            return scores

        return score

    def _nearest(self, history: SparseMatrix, users: Tensor | None) -> SparseMatrix:
        """Histories x users similarities, of which each row keeps its largest."""
        s = self.settings
        own, theirs = (rows.degree.clamp(min=1) for rows in (history, self.graph))
        norms = (own ** (1 - s.degree_power)).outer(theirs**s.degree_power).add_(s.shrinkage)
        similarity = spread(history, self.graph.t()).t().contiguous().div_(norms)
        if users is not None:
            similarity[users.unsqueeze(1) == torch.arange(self.num_users, device=self.device)] = 0
        nearest = stable_top_k(similarity, min(s.neighbors, self.num_users))
        row = torch.arange(len(nearest), device=self.device).repeat_interleave(nearest.size(1))
        value = similarity.gather(1, nearest).flatten()
        return SparseMatrix.from_entries(row, nearest.flatten(), (len(own), len(theirs)), value)
