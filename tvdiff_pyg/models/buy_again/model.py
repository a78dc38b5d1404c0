"""The baseline for a shop whose customers come back for the same things."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor

from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.models.buy_again.settings import INFO, BuyAgainSettings
from tvdiff_pyg.models.recent_popularity.model import RecentPopularity, faded
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix

_OWN_FADES = (0.3, 0.03, 0.1, 0.2, 0.5, 1.0, 3.0)
_TIE_BREAK = 0.01


@register_model(INFO)
class BuyAgain(RecentPopularity[BuyAgainSettings]):
    """Lists a user's own items first, by how often they had each, faded by how long ago they last
    did. The recent best sellers break ties, and come after them.
    """

    def scoring_choices(self) -> Mapping[str, Sequence[Any]]:
        choices = super().scoring_choices()
        return {name: _OWN_FADES if name == "own_fade" else choices[name] for name in choices}

    def scorer(self) -> Scorer:
        own_scores, trend = self.own_scorer(), self._tie_breaks()

        def score(history: SparseMatrix, _: Tensor | None) -> Tensor:
            scores = trend.repeat(history.shape[0], 1)
            scores[history.row, history.col] = own_scores(History.of(history))
            return scores

        return score

    def own_scorer(self) -> Callable[[History], Tensor]:
        """Scores each entry of some histories. No other item scores as much as any of them."""
        rows, fade, trend = self.interactions, self.settings.own_fade, self._tie_breaks()
        seconds = (_OWN_FADES[0] if fade == "auto" else fade) * rows.span
        return lambda own: _TIE_BREAK + own.count * faded(own, rows.now, seconds) + trend[own.col]

    def _tie_breaks(self) -> Tensor:
        trend = self.recent_users()
        return _TIE_BREAK * trend / trend.max()
