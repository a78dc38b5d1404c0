"""CODIGEM."""

import math

import torch
from torch import Tensor, nn

from tvdiff_pyg.models.autoencoders.base import RowModel
from tvdiff_pyg.models.autoencoders.codigem.settings import INFO, CODIGEMSettings
from tvdiff_pyg.models.autoencoders.layers import RowLinear
from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.models.registry import register_model


@register_model(INFO)
class CODIGEM(RowModel[CODIGEMSettings]):
    """Walker et al., Recommendation via Collaborative Diffusion Generative Model, KSEM 2022.

    A history is noised one step, ``z = √(1−β) x + √β ε``, and the decoder f is trained on
    ``½‖x − f(z)‖²``. The scores are ``f(√(1−β) x)``.

    The paper's networks for the later steps are left out. They share no weight with f and take no
    part in scoring, so the recommender is the same without them.
    """

    def build(self) -> None:
        hidden = self.settings.hidden
        layers: list[nn.Module] = [RowLinear(self.num_items, hidden), nn.PReLU()]
        for _ in range(self.settings.layers - 1):
            layers += [nn.Linear(hidden, hidden), nn.PReLU()]
        self.decoder = nn.Sequential(*layers, nn.Linear(hidden, self.num_items), nn.Tanh())

    def loss(self, users: Tensor) -> dict[str, Tensor]:
        beta, clean = self.settings.beta, self.graph.select(users).to_dense()
        noised = math.sqrt(1 - beta) * clean + math.sqrt(beta) * torch.randn_like(clean)
        return {"loss": (clean - self.decoder(noised)).square().sum(1).mean() / 2}

    def scorer(self) -> Scorer:
        kept = math.sqrt(1 - self.settings.beta)
        return lambda history, _: self.decoder(history.with_value(kept * history.value))
