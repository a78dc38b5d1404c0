"""The baseline that every model of the future must beat."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import InnerProductScorer, Model, Scorer
from tvdiff_pyg.models.recent_popularity.settings import INFO, RecentPopularitySettings
from tvdiff_pyg.models.registry import register_model

SettingsT = TypeVar("SettingsT", bound=RecentPopularitySettings)

# What "auto" is chosen among. Until then, or with nothing held out, it is the first.
FADES = (0.02, 0.002, 0.005, 0.01, 0.05, 0.1, 0.3, 1.0)
_LEAST_EXPONENT = -30  # Smaller numbers would turn subnormal in products, which is very slow.


def faded(pairs: History, now: float, seconds: float) -> Tensor:
    """For each entry, exp(−its age / seconds)."""
    return pairs.age(now).div(-seconds).clamp(min=_LEAST_EXPONENT).exp()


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
        """An outsized account's items together count as much as an ordinary user's."""
        rows, fade = self.interactions, self.settings.fade
        pairs, seconds = rows.history, (FADES[0] if fade == "auto" else fade) * rows.span
        weight = pairs.weight * faded(pairs, rows.now, seconds)
        if rows.outsized.any():
            degree, is_outsized = pairs.degree, torch.from_numpy(rows.outsized).to(self.device)
            weight *= torch.where(is_outsized, degree[degree > 0].median() / degree, 1)[pairs.row]
        return pairs.with_value(weight).column_sums()
