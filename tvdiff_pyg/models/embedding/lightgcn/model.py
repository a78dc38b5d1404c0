"""LightGCN, with uniform, sub-linear or acceptance-rejection negatives."""

from typing import TypeVar

import torch
from torch import Tensor

from tvdiff_pyg.models.embedding.base import EmbeddingModel, gather
from tvdiff_pyg.models.embedding.lightgcn.settings import INFO, LightGCNSettings
from tvdiff_pyg.models.embedding.loss import bpr_terms
from tvdiff_pyg.models.embedding.propagation import layer_mean
from tvdiff_pyg.models.embedding.settings import PropagationSettings
from tvdiff_pyg.models.registry import register_model

SettingsT = TypeVar("SettingsT", bound=PropagationSettings)


class LightBackbone(EmbeddingModel[SettingsT]):
    """LightGCN's embeddings and loss, for the models that build on them."""

    def embeddings(self) -> Tensor:
        return layer_mean(self.adjacency, self.table, self.settings.layers)

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        final = self.embeddings()
        batch = self.with_negatives(batch, final.detach())
        vectors = gather(final, batch)
        raw = gather(self.table, batch) if self.settings.layers else vectors
        return bpr_terms(vectors, raw, self.settings.penalty)

    def with_negatives(self, batch: Tensor, final: Tensor) -> Tensor:
        """The triples to learn from, given the current embeddings. By default, the batch's own."""
        return batch


@register_model(INFO)
class LightGCN(LightBackbone[LightGCNSettings]):
    """He et al., `LightGCN: Simplifying and Powering Graph Convolution Network for Recommendation
    <https://arxiv.org/abs/2002.02126>`_, SIGIR 2020.

    The final embeddings are the mean of ``E, Â E, …, Â^L E``, with ``Â`` the symmetrically
    normalised graph, and are trained by BPR. The ``sl`` and ``ar`` samplers score every item for
    every user of a batch.
    """

    def with_negatives(self, batch: Tensor, final: Tensor) -> Tensor:
        s, users = self.settings, batch[:, 0]
        if s.sampler == "uniform":
            return batch

        def score(users: Tensor) -> Tensor:
            return final[users] @ final[self.num_users :].t()

        if s.sampler == "sl":
            negatives = self.triples.by_score(users, score, s.sl_power, s.sl_mask)
        else:
            negatives = self.triples.among_best(users, score, s.gamma)
        return torch.stack([users, batch[:, 1], negatives], dim=1)

    def _step_floats(self, rows: int) -> int:
        scores = 0 if self.settings.sampler == "uniform" else 2 * rows * self.num_items
        return super()._step_floats(rows) + scores
