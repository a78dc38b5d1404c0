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
        s, (nodes, places) = self.settings, batch.unique(return_inverse=True)
        to_nodes = self.adjacency.select(nodes)
        first_layer = (self.adjacency if s.layers > 1 else to_nodes) @ self.table

        def final(noise: float) -> Tensor:
            """The embeddings of the batch's nodes, which alone need the last layer."""
            x, layers = perturbed(first_layer, noise), []
            for layer in range(2, s.layers + 1):
                layers.append(gather(x, nodes))
                x = perturbed((self.adjacency if layer < s.layers else to_nodes) @ x, noise)
            return torch.stack([*layers, x]).mean(0)

        clean = final(noise=0)
        triples = gather(clean, places)
        terms = bpr_terms(triples, triples, s.penalty)
        # The noise has no gradient, so a view's is that of the clean embeddings, and one backward
        # propagation serves all three.
        with torch.no_grad():
            shifts = [final(s.noise) - clean for _ in range(2)]
        first, second = (normalize(clean + shift) for shift in shifts)
        groups = [side.unique() for part in places.split(s.contrast_batch) for side in part.t()[:2]]
        losses = [
            info_nce(gather(first, own), gather(second, own), s.contrast_temperature)
            for own in groups
        ]
        contrast = 2 * torch.stack(losses).mean()  # The users' term plus the items'.
        return terms | {"loss": terms["loss"] + s.contrast_weight * contrast, "contrast": contrast}

    def _step_floats(self, rows: int) -> int:
        similarities = 3 * rows * min(rows, self.settings.contrast_batch)
        return 2 * super()._step_floats(rows) + similarities


def perturbed(x: Tensor, length: float) -> Tensor:
    """Each row, pushed that far in a random direction within its own orthant."""
    if not length:
        return x
    noise = torch.rand_like(x).copysign_(x)
    return noise.mul_(length / noise.norm(dim=1, keepdim=True).clamp(min=1e-12)).add_(x)


def info_nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """The mean cross-entropy of finding each row of ``first`` among ``second``'s unit rows."""
    first = first / temperature
    # Cosines are bounded, so the sum needs no shift by its largest term.
    return ((first @ second.t()).exp_().sum(1).log() - (first * second).sum(1)).mean()
