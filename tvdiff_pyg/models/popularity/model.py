"""The baseline that every model must beat."""

import torch

from tvdiff_pyg.models.base import InnerProductScorer, Model, Scorer
from tvdiff_pyg.models.popularity.settings import INFO
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.settings import ModelSettings


@register_model(INFO)
class Popularity(Model[ModelSettings]):
    """Scores an item by its number of users."""

    def scorer(self) -> Scorer:
        return InnerProductScorer(
            encode=lambda history, _: torch.ones(history.shape[0], 1, device=self.device),
            items=self.graph.column_sums().unsqueeze(1),
        )
