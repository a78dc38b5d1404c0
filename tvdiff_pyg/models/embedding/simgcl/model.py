"""SimGCL."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from tvdiff_pyg.models.embedding.base import EmbeddingModel, gather
from tvdiff_pyg.models.embedding.loss import bpr_terms
from tvdiff_pyg.models.embedding.propagation import layer_mean
from tvdiff_pyg.models.embedding.simgcl.settings import INFO, SimGCLSettings
from tvdiff_pyg.models.registry import register_model


@register_model(INFO)
class SimGCL(EmbeddingModel[SimGCLSettings]):
    """Yu et al., `Are Graph Augmentations Necessary? Simple Graph Contrastive Learning for
    Recommendation <https://arxiv.org/abs/2112.08679>`_, SIGIR 2022.

    The final embeddings are the mean of ``Â E, …, Â^L E``. BPR is joined by InfoNCE, among a
    batch's users and among its items, between two views that add noise after each product.
    """

    row_reduction = None  # Each node is contrasted with the rest of its batch.

    def embeddings(self) -> Tensor:
        return layer_mean(self.adjacency, self.adjacency @ self.table, self.settings.layers - 1)

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        s = self.settings
        first_layer = self.adjacency @ self.table
        final = layer_mean(self.adjacency, first_layer, s.layers - 1)
        triples = gather(final, batch)
        terms = bpr_terms(triples, triples, s.penalty)

        groups = [side.unique() for part in batch.split(s.contrast_batch) for side in part.t()[:2]]
        nodes, sizes = torch.cat(groups), [len(group) for group in groups]
        # The noise has no gradient, so a view's is that of the clean embeddings, and one backward
        # propagation serves all three.
        clean = gather(final, nodes)
        views = (clean + (self.view(first_layer)[nodes] - clean.detach()) for _ in range(2))
        by_group = zip(*(normalize(view).split(sizes) for view in views), strict=True)
        losses = [info_nce(first, second, s.contrast_temperature) for first, second in by_group]
        contrast = 2 * torch.stack(losses).mean()  # The users' term plus the items'.
        return terms | {"loss": terms["loss"] + s.contrast_weight * contrast, "contrast": contrast}

    @torch.no_grad()
    def view(self, first_layer: Tensor) -> Tensor:
        """The final embeddings, with each layer's pushed a fixed length within their orthant."""
        s, total, x = self.settings, torch.zeros_like(first_layer), first_layer
        for layer in range(s.layers):
            x = self.adjacency @ x if layer else x
            noise = torch.rand_like(x).copysign_(x)
            x = noise.mul_(s.noise / noise.norm(dim=1, keepdim=True).clamp(min=1e-12)).add_(x)
            total += x
        return total.div_(s.layers)

    def _step_floats(self, rows: int) -> int:
        similarities = 3 * rows * min(rows, self.settings.contrast_batch)
        return 2 * super()._step_floats(rows) + similarities


def info_nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """The mean cross-entropy of finding each row of ``first`` among ``second``'s unit rows."""
    first = first / temperature
    # Cosines are bounded, so the sum needs no shift by its largest term.
    return ((first @ second.t()).exp_().sum(1).log() - (first * second).sum(1)).mean()
