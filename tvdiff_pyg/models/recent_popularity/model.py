"""The baseline that every model of the future must beat."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from tvdiff_pyg.models.base import InnerProductScorer, Model, Scorer
from tvdiff_pyg.models.recent_popularity.settings import INFO, RecentPopularitySettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.signals.trend import recent_users

SettingsT = TypeVar("SettingsT", bound=RecentPopularitySettings)

# What "auto" is chosen among. Until then, or with nothing held out, it is the first.
FADES = (0.02, 0.002, 0.005, 0.01, 0.05, 0.1, 0.3, 1.0)


@register_model(INFO)
class RecentPopularity(Model[SettingsT]):
    """Scores an item by its users, each of whom counts for less the longer ago they had it."""

    scores_empty_history = True

    def scoring_choices(self) -> Mapping[str, Sequence[Any]]:
        return {name: FADES for name, value in self.settings if value == "auto"}

    def scorer(self) -> Scorer:
        return InnerProductScorer(
            encode=lambda history, _: torch.ones(history.shape[0], 1, device=self.device),
            items=self.recent_users().unsqueeze(1),
        )

    def recent_users(self) -> Tensor:
        fade = self.settings.fade
        return recent_users(self.interactions, FADES[0] if fade == "auto" else fade)
