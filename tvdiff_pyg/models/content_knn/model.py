"""The baseline for items that nobody has had."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.models.content_knn.settings import INFO, ContentKNNSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import block_size, spans
from tvdiff_pyg.sparse.filters import filter_rows, item_product, to_signal
from tvdiff_pyg.sparse.neighbors import neighbor_graph, neighbor_scores
from tvdiff_pyg.sparse.topk import largest

# What a setting of "auto" is chosen among. Until then, or with nothing held out, it is the first.
_CANDIDATES: dict[str, tuple[float, ...]] = {
    "neighbors": (200, 0, 20, 50, 500),
    "cosine_power": (1.0, 1.5, 2.0, 3.0),
    "order_power": (0.0, 0.25, 0.5, 1.0),
}


@register_model(INFO)
class ContentKNN(Model[ContentKNNSettings]):
    """Each item of a history votes for the items whose features are nearest to its own."""

    def scoring_choices(self) -> Mapping[str, Sequence[Any]]:
        idle = () if self.interactions.ordered else ("order_power",)
        return {
            name: candidates
            for name, candidates in _CANDIDATES.items()
            if getattr(self.settings, name) == "auto" and name not in idle
        }

    def scorer(self) -> Scorer:
        order_power = self._setting("order_power") if self.interactions.ordered else 0
        votes = self._votes(self._setting("neighbors")) if self._setting("neighbors") else None

        def score(history: SparseMatrix, _: Tensor | None) -> Tensor:
            own = History.of(history)
            voters = own.with_value(own.weight / (1 + own.steps_back) ** order_power)
            if votes is None:
                return filter_rows(lambda rows: self._cosines(to_signal(rows)), voters)
            return neighbor_scores(votes, voters)

        return score

    def _cosines(self, signal: Tensor) -> Tensor:
        features = self.interactions.features
        if not (features and features.views):
            raise DataError("ContentKNN reads items' features, and this graph has none.")
        return torch.stack([item_product(view.t(), signal) for view in features.views]).mean(0)

    def _votes(self, count: int) -> SparseMatrix:
        """Items x the items that vote for them."""
        barred = (self.graph.column_sums() > 0) & self.interactions.cold_start
        found = []
        for span in spans(self.num_items, block_size(self.graph)):
            voters = self.graph.value.new_zeros(self.num_items, span.stop - span.start)
            voters.diagonal(-span.start).fill_(1)
            cosines = self._cosines(voters).t().masked_fill(barred, 0).contiguous()
            cosines.diagonal(span.start).zero_()
            found.append(largest(cosines, min(count, self.num_items)))
        cosine, nearest = (torch.cat(column) for column in zip(*found, strict=True))
        return neighbor_graph(nearest, cosine.clamp(min=0) ** self._setting("cosine_power")).t()

    def _setting(self, name: str) -> Any:
        value = getattr(self.settings, name)
        return _CANDIDATES[name][0] if value == "auto" else value
