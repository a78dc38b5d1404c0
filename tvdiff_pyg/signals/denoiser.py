"""The scores of the model whose last stage the ranker is."""

from collections.abc import Callable

import torch
from torch import Tensor

from tvdiff_pyg.interactions import History
from tvdiff_pyg.signals.base import Signal
from tvdiff_pyg.signals.candidates import Candidates

_FEATURES = 4


class Denoiser(Signal):
    """The denoiser's score.

    Args:
        score: From histories to scores. It is None for a window that the denoiser was trained on,
            where its scores would look far better than they are. Every feature is then 0.
    """

    name = "denoiser"
    title = "The denoiser scores it highly"

    def __init__(self, score: Callable[[History], Tensor] | None) -> None:
        self._score = score

    def catalogue_scores(self, history: History) -> list[Tensor]:
        return [] if self._score is None else [self._score(history)]

    def features(
        self, history: History, candidates: Candidates, scores: list[Tensor]
    ) -> list[Tensor]:
        present = torch.ones(1, 1, device=history.device)
        if not scores:
            return [0 * present] * _FEATURES
        masked = scores[0].masked_fill(~candidates.valid, -torch.inf)
        rank = masked.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
        place = (rank + 2).log() - torch.tensor(rank.size(1) / 2).log()
        below_best = (masked - masked.amax(1, keepdim=True)).nan_to_num(0, neginf=0).asinh()
        return [candidates.z_score(scores[0]), place, below_best, present]
