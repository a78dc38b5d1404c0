"""MixGCF."""

from typing import TypeVar

import torch
from torch import Tensor

from tvdiff_pyg.models.embedding.base import gather
from tvdiff_pyg.models.embedding.lightgcn.model import LightBackbone
from tvdiff_pyg.models.embedding.loss import bpr_terms
from tvdiff_pyg.models.embedding.mixgcf.settings import INFO, MixGCFSettings
from tvdiff_pyg.models.embedding.propagation import layer_stack
from tvdiff_pyg.models.registry import register_model

SettingsT = TypeVar("SettingsT", bound=MixGCFSettings)

# A CPU compares candidates several times faster while they stay in its cache.
_CPU_CHUNK_FLOATS = 2**19


class MixingBackbone(LightBackbone[SettingsT]):
    """LightGCN with MixGCF's synthetic negative."""

    def mixed_triples(self, batch: Tensor) -> Tensor:
        """Each layer of a batch's users, items and negatives: ``[pairs, 3, layers + 1, width]``."""
        s = self.settings
        stack = layer_stack(self.adjacency, self.table, s.layers, s.dropout if self.training else 0)
        candidates = self.triples.unseen(batch[:, 0], s.candidates)
        shape = (s.candidates, s.layers + 1, s.hidden)
        if s.blend == "layer":
            shape = (1, s.layers + 1, 1)
        rows = len(batch)
        if stack.is_cpu:
            rows = max(_CPU_CHUNK_FLOATS // (s.candidates * stack[0].numel()), 1)
        chunks = [
            hardest(stack, pairs, nodes, stack.new_empty(len(pairs), *shape).uniform_())
            for pairs, nodes in zip(batch[:, :2].split(rows), candidates.split(rows), strict=True)
        ]
        winners, weight = (torch.cat(parts) for parts in zip(*chunks, strict=True))
        return mix(stack, batch[:, :2], winners, weight)

    def _step_floats(self, rows: int) -> int:
        s = self.settings
        blocks = s.candidates * (1 if s.blend == "layer" else 2) + 12
        return (s.layers + 1) * (blocks * rows * s.hidden + 3 * self.table.numel())


@register_model(INFO)
class MixGCF(MixingBackbone[MixGCFSettings]):
    """Huang et al., *MixGCF: An Improved Training Method for Graph Neural Network-based
    Recommender Systems*, KDD 2021.

    At each layer M uniform candidates are blended with the positive, and the blend that the user
    scores highest is kept. The negative is the mean of those over the layers. It scores as
    LightGCN does.
    """

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        layers = self.mixed_triples(batch)
        return bpr_terms(layers.mean(2), layers[:, :, 0], self.settings.penalty)


@torch.no_grad()
def hardest(
    stack: Tensor, pairs: Tensor, candidates: Tensor, weight: Tensor
) -> tuple[Tensor, Tensor]:
    """At each layer, the candidate whose blend with the positive the user scores highest.

    Args:
        stack: ``[nodes, layers, width]``.
        pairs: ``[pairs, (user, item)]`` nodes.
        candidates: ``[pairs, M]`` nodes.
        weight: The positive's share, ``[pairs, M, layers, width]`` or ``[pairs, 1, layers, 1]``.

    Returns:
        The winners' nodes, ``[pairs, layers]``, and their weights, ``[pairs, layers, width or 1]``.
    """
    _, layers, width = stack.shape
    users, items = gather(stack, pairs).unbind(1)
    blends = gather(stack, candidates)
    is_shared = weight.size(1) == weight.size(3) == 1
    if not is_shared:  # A shared weight cannot change which candidate wins.
        blends.lerp_(items.unsqueeze(1), weight)
    scores = users.mean(1, keepdim=True) @ blends.flatten(1, 2).mT
    winners = scores.view(len(pairs), -1, layers).argmax(1)
    if not is_shared:
        weight = weight.gather(1, winners[:, None, :, None].expand(-1, -1, -1, width))
    return candidates.gather(1, winners), weight.squeeze(1)


def mix(stack: Tensor, pairs: Tensor, winners: Tensor, weight: Tensor) -> Tensor:
    """``[pairs, (user, item, negative), layers, width]``, from what :func:`hardest` chose."""
    layers = stack.size(1)
    nodes = torch.cat([pairs.unsqueeze(2).expand(-1, -1, layers), winners.unsqueeze(1)], dim=1)
    places = torch.arange(layers, device=stack.device).add(nodes, alpha=layers)
    users, items, chosen = gather(stack.flatten(0, 1), places).unbind(1)
    return torch.stack([users, items, chosen.lerp(items, weight)], dim=1)
