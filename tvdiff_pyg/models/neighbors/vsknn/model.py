"""V-SKNN."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.models.neighbors.vsknn.settings import INFO, VSKNNSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import spans

_LINKS_AT_ONCE = 2**22


@register_model(INFO)
class VSKNN(Model[VSKNNSettings]):
    """Ludewig and Jannach, `Evaluation of Session-based Recommendation Algorithms
    <https://arxiv.org/abs/1803.09587>`_, UMUAI 2018.

    A past session's similarity is the mean over the history's items of their weight, which rises
    with their position, where the session has them. The nearest sessions vote for all their items.
    The authors' named weightings are powers here: "same" is 0, "div" 1 and "quadratic" 2.

    A session is an order or, with none, a user. Of two that are equally alike, the later is nearer.
    """

    def scorer(self) -> Scorer:
        s, sessions = self.settings, self._sessions
        # A session that is among the latest of all is among the latest of each of its items.
        by_item = _first_entries(sessions.t(), s.sample)
        rarity = 1 + s.idf_weight * (sessions.shape[0] / sessions.column_sums().clamp(min=1)).log()
        rows_at_once = max(_LINKS_AT_ONCE // (s.latest_items * s.sample), 1)

        def score(history: SparseMatrix, _: Tensor | None) -> Tensor:
            latest = History.of(history).latest(s.latest_items)
            scores = history.value.new_zeros(history.shape)
            for span in spans(history.shape[0], rows_at_once):
                block = latest.select(torch.arange(span.start, span.stop))
                row, session, vote = self._votes(block, by_item)
                theirs = sessions.select(session)
                cells = row[theirs.row], theirs.col
                scores[span].index_put_(cells, vote[theirs.row], accumulate=True)
            return scores.mul_(rarity)

        return score

    def _votes(self, history: History, by_item: SparseMatrix) -> tuple[Tensor, Tensor, Tensor]:
        """The rows, their nearest sessions, and how much each of those counts."""
        s, count = self.settings, by_item.shape[1]
        length, links = history.degree[history.row], by_item.select(history.col)
        place = (1 - history.steps_back / length.double()).clamp(min=0)
        weight = place**s.position_power / length
        keys, pair = (history.row[links.row] * count + links.col).unique(return_inverse=True)
        similarity = weight.new_zeros(len(keys)).index_add(0, pair, weight[links.row]).float()
        steps_back = torch.zeros_like(keys).scatter_reduce(
            0, pair, history.steps_back[links.row], "amin", include_self=False
        )
        row = keys // count
        recent = (_place_in_row(row) < s.sample).nonzero().squeeze(1)
        ranked = recent[similarity[recent].argsort(descending=True, stable=True)]
        ranked = ranked[row[ranked].argsort(stable=True)]
        nearest = ranked[_place_in_row(row[ranked]) < s.neighbors]
        vote = similarity[nearest] / (1 + steps_back[nearest]) ** s.match_power
        return row[nearest], keys[nearest] % count, vote

    @cached_property
    def _sessions(self) -> SparseMatrix:
        """Sessions x items, from the one that ended last."""
        rows = self.interactions
        session = (rows.user if rows.order is None else rows.order)[::-1]
        _, from_the_end, session = np.unique(session, return_index=True, return_inverse=True)
        number = from_the_end.argsort().argsort()[session]
        keys = torch.from_numpy(np.unique(number * self.num_items + rows.item[::-1]))
        row, col = keys // self.num_items, keys % self.num_items
        shape = (len(from_the_end), self.num_items)
        return SparseMatrix.from_entries(row, col, shape).to(self.device)


def _first_entries(matrix: SparseMatrix, count: int) -> SparseMatrix:
    kept = _place_in_row(matrix.row) < count
    return SparseMatrix.from_entries(matrix.row[kept], matrix.col[kept], matrix.shape)


def _place_in_row(row: Tensor) -> Tensor:
    """For sorted rows, how many entries of the same row come before each."""
    sizes = row.bincount()
    return torch.arange(len(row), device=row.device) - (sizes.cumsum(0) - sizes)[row]
