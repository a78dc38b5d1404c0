"""DDRM."""

from collections.abc import Sequence

from torch import Tensor

from tvdiff_pyg.models.base import InnerProductScorer, Scorer
from tvdiff_pyg.models.embedding.base import gather, in_batches, require_users
from tvdiff_pyg.models.embedding.ddrm.settings import INFO, DDRMSettings
from tvdiff_pyg.models.embedding.lightgcn.model import LightBackbone
from tvdiff_pyg.models.embedding.loss import bpr_loss
from tvdiff_pyg.models.embedding.two_stage import TwoStageModel
from tvdiff_pyg.models.registry import register_model


@register_model(INFO)
class DDRM(TwoStageModel[DDRMSettings], LightBackbone[DDRMSettings]):
    """Zhao et al., `Denoising Diffusion Recommender Model <https://arxiv.org/abs/2401.06982>`_,
    SIGIR 2024.

    LightGCN is trained and frozen. Two MLPs then learn to denoise a pair's embeddings, each given
    the other, under BPR and a reconstruction term. Items are ranked by their inner product with
    the user's ideal item, which the reverse chain makes from the mean of the history.
    """

    def denoising_batches(self) -> Sequence[Tensor]:
        if self.settings.triples == "pairs":
            return super().denoising_batches()
        return in_batches(self.triples.epoch_by_user(), self.settings.batch_size)

    def denoising_loss(self, batch: Tensor) -> dict[str, Tensor]:
        s, clean = self.settings, gather(self.frozen, batch)
        denoised = self.denoise(clean[:, :2])
        users, items = denoised.unbind(1)
        ranking = bpr_loss(users, items, clean[:, 2])
        reconstruction = (denoised - clean[:, :2]).square().mean((1, 2))
        weight = (users * items).detach().sum(1).sigmoid_().pow_(s.gamma)
        return {
            "loss": (weight * ranking.lerp(reconstruction, s.reconstruction_weight)).mean(),
            "ranking": ranking.mean(),
            "reconstruction": reconstruction.mean(),
        }

    def scorer(self) -> Scorer:
        if not self.is_frozen:
            return super().scorer()
        return InnerProductScorer(
            lambda history, users: self.ideal_items(history, require_users(users)),
            self.frozen[self.num_users :],
        )
