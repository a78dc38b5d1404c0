"""What everyone has had, and how lately."""

import torch
from torch import Tensor

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.signals.base import Signal
from tvdiff_pyg.signals.candidates import Candidates
from tvdiff_pyg.signals.recency import decay

_SHARES_OF_SPAN = (0.005, 0.02, 0.08, 0.3)
_LEAST_SHARE = 1e-5
LEAST_AGE = 0.003
"""Added to an age, as a share of the data's span, before its log is taken."""


def recent_users(past: Interactions, share_of_span: float) -> Tensor:
    """Each item's users, of whom each fades by a factor of e over this share of the data's span."""
    pairs = past.history
    recency = decay(pairs.age(past.now), share_of_span * past.span)
    return pairs.with_value(pairs.weight * recency).column_sums()


class Trend(Signal):
    """An item's users and, with times, its share of them at four speeds of fading, and its age.

    Args:
        past: The rows.
        least_degree: Items with fewer users look as if they had this many.

    Attributes:
        scores: One number for each item, for a user of whom nothing is known.
    """

    name = "trend"
    title = "Is popular"

    def __init__(self, past: Interactions, least_degree: int = 0) -> None:
        degree = past.history.weighted.column_sums()
        self.scores, self._columns = degree, [degree.clamp(min=least_degree).log1p()]
        if past.time is None:
            return
        counts = torch.stack([degree, *(recent_users(past, share) for share in _SHARES_OF_SPAN)])
        shares = counts / counts.sum(1, keepdim=True)
        first = past.time.new_full(degree.shape, past.now)
        age = (
            past.now - first.scatter_reduce(0, past.edge_index[1], past.time, "amin")
        ) / past.span
        self.scores = shares[1:].mean(0)
        self._columns += [*(shares + _LEAST_SHARE).log(), (age.float() + LEAST_AGE).log()]

    def catalogue_scores(self, history: History) -> list[Tensor]:
        return [self.scores.expand(history.shape[0], -1)]

    def features(
        self, history: History, candidates: Candidates, scores: list[Tensor]
    ) -> list[Tensor]:
        return [column[candidates.items] for column in self._columns]
