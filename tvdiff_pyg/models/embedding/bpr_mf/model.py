"""BPR-MF."""

from torch import Tensor

from tvdiff_pyg.models.embedding.base import EmbeddingModel, gather
from tvdiff_pyg.models.embedding.bpr_mf.settings import INFO
from tvdiff_pyg.models.embedding.loss import bpr_terms
from tvdiff_pyg.models.embedding.settings import BPRSettings
from tvdiff_pyg.models.registry import register_model


@register_model(INFO)
class BPRMF(EmbeddingModel[BPRSettings]):
    """Rendle et al., `BPR: Bayesian Personalized Ranking from Implicit Feedback
    <https://arxiv.org/abs/1205.2618>`_, UAI 2009.

    A score is the inner product of a user's and an item's vector, trained to put a seen item above
    an unseen one. Adam on shuffled pairs replaces the paper's SGD on draws with replacement.
    """

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        vectors = gather(self.table, batch)
        return bpr_terms(vectors, vectors, self.settings.penalty)
