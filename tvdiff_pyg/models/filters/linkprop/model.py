"""LinkProp and LinkProp-Multi."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from tvdiff_pyg.models.base import Model, ModelData, Scorer
from tvdiff_pyg.models.filters.linkprop.settings import INFO, LinkPropSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import row_blocks
from tvdiff_pyg.sparse.filters import filter_rows, to_signal
from tvdiff_pyg.sparse.matrix import degree_power

_SEARCHED = ("item_power", "peer_power", "target_power")
_POWERS = (0.0, 0.17, 0.34, 0.5, 0.67, 0.84, 1.0)


@register_model(INFO)
class LinkProp(Model[LinkPropSettings]):
    """Fu et al., `Revisiting Neighborhood-based Link Prediction for Collaborative Filtering
    <https://arxiv.org/abs/2203.15789>`_, WWW 2022 Companion.

    The scores are ``D_U^-α X D_I^-β Rᵀ D_U^-γ R D_I^-δ``: every walk of three hops, weighted by
    the degrees on its way. A power that is unset starts at 0.5, and is a scoring choice.

    With several rounds, the best-scored new links of one round count towards the degrees of the
    next, while the walks stay on R. :meth:`scorer` then scores all users once for each extra round.
    """

    choices_interact = True

    def __init__(self, data: ModelData, settings: LinkPropSettings | None = None) -> None:
        super().__init__(data, settings)
        self._unset = [name for name in _SEARCHED if getattr(self.settings, name) is None]
        self.choose(dict.fromkeys(self._unset, 0.5))

    def scoring_choices(self) -> Mapping[str, Sequence[float]]:
        return dict.fromkeys(self._unset, _POWERS)

    def scorer(self) -> Scorer:
        user_degree, item_degree = self.graph.row_sums(), self.graph.column_sums()
        walks = self._walks(user_degree, item_degree)
        added = torch.zeros_like(user_degree)
        for _ in range(self.settings.rounds - 1):
            users, items = self._best_links(walks, user_degree + added)
            added = users.bincount(minlength=self.num_users)
            added_to_items = items.bincount(minlength=self.num_items)
            walks = self._walks(user_degree + added, item_degree + added_to_items)

        def score(history: SparseMatrix, _: Tensor | None) -> Tensor:
            # The history's own degree, so that a basket scores as a known user does.
            return walks(self._from_users(history, history.row_sums()), None)

        return score

    def _from_users(self, history: SparseMatrix, degree: Tensor) -> SparseMatrix:
        weight = degree_power(degree, -self.settings.user_power)
        return history.with_value(history.value * weight[history.row])

    def _walks(self, user_degree: Tensor, item_degree: Tensor) -> Scorer:
        """The weighted walks that start from a history's items."""
        graph = self.graph
        beta, gamma, delta = (getattr(self.settings, name) for name in _SEARCHED)
        to_peers = graph.with_value(degree_power(item_degree, -beta)[graph.col])
        weight = degree_power(user_degree, -gamma)[graph.row]
        to_targets = graph.with_value(weight * degree_power(item_degree, -delta)[graph.col]).t()

        def walked(history: SparseMatrix) -> Tensor:
            return to_targets @ (to_peers @ to_signal(history))

        return lambda history, _: filter_rows(walked, history)

    def _best_links(self, walks: Scorer, user_degree: Tensor) -> tuple[Tensor, Tensor]:
        """The users and items of the best-scored unseen pairs, over all users."""
        count = max(round(self.settings.link_share * self.graph.nnz), 1)
        values, cells = self.graph.value[:0], self.graph.col[:0]
        for rows, history in row_blocks(self._from_users(self.graph, user_degree)):
            scores = walks(history, None)
            scores[history.row, history.col] = 0
            scores = scores.flatten()
            (better,) = torch.where(scores > (values[-1] if len(values) == count else 0))
            values = torch.cat([values, scores[better]])
            values, best = values.topk(min(count, len(values)))
            cells = torch.cat([cells, better + rows.start * self.num_items])[best]
        return cells // self.num_items, cells % self.num_items
