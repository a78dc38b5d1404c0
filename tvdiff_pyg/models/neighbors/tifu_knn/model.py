"""TIFU-KNN."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.models.neighbors.tifu_knn.settings import INFO, TIFUKNNSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import row_blocks
from tvdiff_pyg.sparse.filters import signal_width, spread
from tvdiff_pyg.sparse.topk import largest


@register_model(INFO)
class TIFUKNN(Model[TIFUKNNSettings]):
    """Hu et al., `Modeling Personalized Item Frequency Information for Next-basket Recommendation
    <https://arxiv.org/abs/2006.00556>`_, SIGIR 2020.

    A user's baskets fade from the latest, and are averaged in groups, which fade in turn and are
    averaged into a vector u. The score is ``own_weight`` u, plus the rest times the mean vector of
    the nearest users by Euclidean distance, of whom the user may be one.

    A basket is an order or, with none, a user's rows of one time. Whatever a history holds beyond
    the model's own rows, such as a cart, is one more basket.
    """

    def scorer(self) -> Scorer:
        s, vectors = self.settings, self._vectors(self._baskets)
        by_item, count = vectors.t(), min(s.neighbors, self.num_users)
        half_squares = vectors.with_value(vectors.value.square()).row_sums() / 2

        def score(history: SparseMatrix, users: Tensor | None) -> Tensor:
            own = self._vectors(self._baskets_of(History.of(history), users))
            scores = own.to_dense().mul_(s.own_weight)
            for span, block in row_blocks(own, size=signal_width(own.shape[0], self.device)):
                nearest = largest(spread(block, by_item).t() - half_squares, count)[1]
                theirs = vectors.select(nearest.flatten())
                votes = theirs.value * ((1 - s.own_weight) / count)
                scores[span].index_put_((theirs.row // count, theirs.col), votes, accumulate=True)
            return scores

        return score

    @cached_property
    def _baskets(self) -> SparseMatrix:
        """An entry for each item of each basket, whose value is how many baskets came after."""
        rows = self.interactions
        turn = rows.order if rows.order is not None else rows.timestamp
        if turn is None:
            turn = np.arange(len(rows)) * rows.ordered
        turn = np.unique(turn, return_inverse=True)[1]
        keys, basket = np.unique(rows.user.astype(np.int64) * len(rows) + turn, return_inverse=True)
        owner = keys // len(rows)
        later = np.bincount(owner).cumsum()[owner] - 1 - np.arange(len(keys))
        basket, item = np.divmod(np.unique(basket * self.num_items + rows.item), self.num_items)
        row, col, value = map(torch.from_numpy, (owner[basket], item, later[basket]))
        return SparseMatrix.from_entries(row, col, rows.shape, value).to(self.device)

    def _baskets_of(self, history: History, users: Tensor | None) -> SparseMatrix:
        if users is None:
            return history.with_value(torch.zeros_like(history.col))
        known, learnt = self._baskets.select(users), History.of(self.graph).select(users)
        is_new = (
            history.count > learnt.with_value(learnt.count).to_dense()[history.row, history.col]
        )
        has_more = history.with_value(is_new.float()).row_sums() > 0
        kept = history.contains(known.row, known.col)
        row, col, later = (
            torch.cat([old[kept], new[is_new]])
            for old, new in (
                (known.row, history.row),
                (known.col, history.col),
                (known.value + has_more[known.row], torch.zeros_like(history.col)),
            )
        )
        return SparseMatrix.from_entries(row, col, history.shape, later)

    def _vectors(self, baskets: SparseMatrix) -> SparseMatrix:
        """As in the authors' code, the latest groups take the spare baskets, and a user with fewer
        baskets than ``groups`` fills the earliest groups.
        """
        s, row, later = self.settings, baskets.row, baskets.value
        count = later.new_zeros(baskets.shape[0]).scatter_reduce(0, row, later + 1, "amax")[row]
        groups = count.clamp(max=s.groups)
        size, spare = count // groups, count % groups
        is_larger = later < spare * (size + 1)
        group = torch.where(is_larger, later // (size + 1), (later - spare) // size)
        weight = s.basket_decay**later * s.group_decay ** (group + s.groups - groups)
        keys, pair = (row * self.num_items + baskets.col).unique(return_inverse=True)
        sums = weight.new_zeros(len(keys)).index_add(0, pair, weight / (size + is_larger) / groups)
        row, col = keys // self.num_items, keys % self.num_items
        return SparseMatrix.from_entries(row, col, baskets.shape, sums)
