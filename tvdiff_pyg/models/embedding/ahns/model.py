"""AHNS."""

import torch
from torch import Tensor

from tvdiff_pyg.models.embedding.ahns.settings import INFO, AHNSSettings
from tvdiff_pyg.models.embedding.base import gather
from tvdiff_pyg.models.embedding.lightgcn.model import LightBackbone
from tvdiff_pyg.models.registry import register_model

_LEAST_DIVISOR = 1e-6


@register_model(INFO)
class AHNS(LightBackbone[AHNSSettings]):
    """Lai et al., `Adaptive Hardness Negative Sampling for Collaborative Filtering
    <https://arxiv.org/abs/2401.05191>`_, AAAI 2024.

    Of M uniform candidates, the negative is the one whose score is nearest ``β (s + α)^(p + 1)``,
    where ``s`` is the positive's score: a pair that is already learnt gets an easier negative.
    """

    def with_negatives(self, batch: Tensor, final: Tensor) -> Tensor:
        users, pairs = batch[:, 0], batch[:, :2]
        items = torch.cat([pairs[:, 1:], self.triples.unseen(users, self.settings.candidates)], 1)
        scores = (gather(final, items) @ final[users].unsqueeze(2)).squeeze(2)
        nearest = (scores[:, 1:] - self.target_score(scores[:, :1])).abs_().argmin(1, keepdim=True)
        return torch.cat([pairs, items[:, 1:].gather(1, nearest)], dim=1)

    def target_score(self, positive: Tensor) -> Tensor:
        """The score that the negative of a positive with this score should have."""
        shifted = positive + self.settings.alpha
        shifted = shifted.abs().clamp_(min=_LEAST_DIVISOR).copysign_(shifted)
        return self.settings.beta * shifted.pow_(self.settings.power + 1)

    def _step_floats(self, rows: int) -> int:
        return super()._step_floats(rows) + rows * self.settings.candidates * self.settings.hidden
