"""SGCL."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tvdiff_pyg.models.embedding.base import gather, in_batches
from tvdiff_pyg.models.embedding.loss import bpr_loss
from tvdiff_pyg.models.embedding.mixgcf.model import MixingBackbone
from tvdiff_pyg.models.embedding.propagation import layer_mean, normalized_adjacency
from tvdiff_pyg.models.embedding.sgcl.settings import INFO, SGCLSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix

_KAPPA = 0.1
_POWER = 0.01


class ContrastBatch(NamedTuple):
    pairs: Tensor
    nodes: Tensor
    """The distinct users and items of ``pairs``."""
    views: tuple[SparseMatrix, SparseMatrix]


@register_model(INFO)
class SGCL(MixingBackbone[SGCLSettings]):
    """Zhao et al., `Symmetric Graph Contrastive Learning against Noisy Views for Recommendation
    <https://arxiv.org/abs/2408.02691>`_, TOIS 2025.

    BPR with MixGCF's negative, plus a symmetric contrastive loss between a node's embeddings in two
    views of the graph, which are drawn once an epoch. It scores as LightGCN does.
    """

    row_reduction = None  # Each node is contrasted with the rest of its batch.

    def batches(self) -> Sequence[ContrastBatch]:
        pairs, size = self.triples.epoch(negatives=0), self.settings.batch_size
        views = self.view(), self.view()
        # Finding every batch's distinct nodes at once waits for a GPU once, not at each step.
        batch_number = torch.arange(len(pairs), device=self.device).unsqueeze(1) // size
        keys = (batch_number * len(self.table) + pairs).unique()
        nodes = (keys % len(self.table)).split((keys // len(self.table)).bincount().tolist())
        return [
            ContrastBatch(batch, distinct, views)
            for batch, distinct in zip(in_batches(pairs, size), nodes, strict=True)
        ]

    def view(self) -> SparseMatrix:
        """The adjacency of a random share of the pairs, normalised by their own degrees."""
        count = self.edge_index.size(1)
        order = torch.randperm(count, device=self.device)
        kept = order[: int((1 - self.settings.edge_dropout) * count)]
        return normalized_adjacency(self.edge_index[:, kept], (self.num_users, self.num_items))

    def loss(self, batch: Any) -> dict[str, Tensor]:
        s = self.settings
        pairs, nodes, views = batch
        final = self.mixed_triples(pairs).mean(2)
        ranking = bpr_loss(*final.unbind(1)).mean()
        first, second = (gather(layer_mean(view, self.table, s.layers), nodes) for view in views)
        contrast = symmetric_contrast(first, second, s.contrast_temperature)
        norms = torch.linalg.vector_norm(final, dim=(0, 2)).sum()
        loss = ranking.add(contrast, alpha=s.contrast_weight).add(
            norms, alpha=s.penalty / len(pairs)
        )
        return {"loss": loss, "ranking": ranking, "contrast": contrast}

    def _step_floats(self, rows: int) -> int:
        nodes = min(rows, self.num_users) + min(rows, self.num_items)
        return super()._step_floats(rows) + 4 * nodes**2


def symmetric_contrast(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """The mean of ``((κ (A + B))^p − A^p) / p`` over the nodes, with κ = 0.1 and p = 0.01.

    ``A`` is the exponential of a node's similarity to itself across the views, and ``B`` sums those
    of its similarities to all the nodes.
    """
    first = torch.nn.functional.normalize(first) / temperature
    second = torch.nn.functional.normalize(second)
    own = (first * second).sum(1)
    every = torch.logaddexp(own, (first @ second.t()).logsumexp(1)) + math.log(_KAPPA)
    return ((_POWER * every).expm1() - (_POWER * own).expm1()).mean() / _POWER
