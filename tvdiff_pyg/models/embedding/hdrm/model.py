"""HDRM."""

import torch
from torch import Tensor

from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.models.embedding.base import gather, require_users
from tvdiff_pyg.models.embedding.hdrm.hyperbolic import (
    RiemannianSGD,
    exp_map,
    log_map,
    minkowski,
    reflect,
    squared_distance,
)
from tvdiff_pyg.models.embedding.hdrm.settings import INFO, HDRMSettings
from tvdiff_pyg.models.embedding.propagation import layer_mean
from tvdiff_pyg.models.embedding.two_stage import TwoStageModel
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix

_DENOISED_SHARE = 0.05


@register_model(INFO)
class HDRM(TwoStageModel[HDRMSettings]):
    """Yuan et al., `Hyperbolic Diffusion Recommender Model <https://arxiv.org/abs/2504.01541>`_,
    WWW 2025.

    The table holds points of a hyperboloid, whose logarithms are propagated and summed over layers
    1 to L (HGCF). Once a hinge on squared distances has trained those, DDRM's denoisers learn a
    small correction to them. A score is a negated squared distance.

    This is the released model: the paper's cluster-guided noise, growth term and weighted loss
    are not part of it.
    """

    row_reduction = "sum"

    def embeddings(self) -> Tensor:
        """Tangent vectors at the origin."""
        layers = self.settings.layers
        return layers * layer_mean(self.adjacency, self.adjacency @ log_map(self.table), layers - 1)

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        return {"loss": self.hinge(gather(self.embeddings(), batch)).sum()}

    def denoising_loss(self, batch: Tensor) -> dict[str, Tensor]:
        pairs, negatives = gather(self.frozen, batch).split([2, 1], dim=1)
        damped = pairs.lerp(self.denoise(pairs).to(pairs.dtype), _DENOISED_SHARE)
        ranking = self.hinge(torch.cat([damped, negatives], dim=1)).sum()
        reconstruction = (damped - pairs).square().mean((1, 2)).sum()
        loss = ranking.lerp(reconstruction, self.settings.reconstruction_weight)
        return {"loss": loss, "ranking": ranking, "reconstruction": reconstruction}

    def hinge(self, triples: Tensor) -> Tensor:
        """The loss of each of ``[pairs, (user, item, negative), width]`` tangent vectors."""
        users, items = exp_map(triples).split([1, 2], dim=1)
        with torch.autocast(self.device.type, enabled=False):  # The product's terms nearly cancel.
            near, far = squared_distance(minkowski(users, items)).squeeze(2).unbind(1)
        return (near - far + self.settings.margin).relu()

    def scorer(self) -> Scorer:
        is_frozen = bool(self.is_frozen)
        final = self.frozen if is_frozen else self.embeddings()
        items = reflect(exp_map(final[self.num_users :]))

        def score(history: SparseMatrix, users: Tensor | None) -> Tensor:
            users = require_users(users)
            tangent = final[users]
            if is_frozen:
                tangent = tangent.lerp(self.ideal_items(history, users), _DENOISED_SHARE)
            return squared_distance(exp_map(tangent) @ items.t()).neg_()

        return score

    def _initialize(self) -> None:
        self.table.copy_(exp_map(self.table.uniform_(-0.1, 0.1)))

    def _backbone_optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        s = self.settings
        return RiemannianSGD([self.table], learning_rate, s.momentum, s.weight_decay)
