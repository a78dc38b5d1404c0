"""MultiVAE."""

import torch
from torch import Tensor, nn

from tvdiff_pyg.models.autoencoders.base import RowModel
from tvdiff_pyg.models.autoencoders.layers import (
    RowLinear,
    drop_entries,
    linear_scorer,
    xavier_normal,
)
from tvdiff_pyg.models.autoencoders.multivae.settings import INFO, MultiVAESettings
from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix


@register_model(INFO)
class MultiVAE(RowModel[MultiVAESettings]):
    """Liang et al., `Variational Autoencoders for Collaborative Filtering
    <https://arxiv.org/abs/1802.05814>`_, WWW 2018.

    A history of unit length is encoded to a Gaussian, and a draw from it is decoded to a
    multinomial over the items. The loss is ``−Σ x log softmax(y) + β KL``, with β annealed from 0.
    Scoring decodes the Gaussian's mean.
    """

    distribution = "softmax"

    updates: Tensor
    """How many training losses were taken, which sets β."""

    def build(self) -> None:
        hidden, latent = self.settings.hidden, self.settings.latent
        self.input = RowLinear(self.num_items, hidden)
        self.to_latent = nn.Linear(hidden, 2 * latent)
        self.from_latent = nn.Linear(latent, hidden)
        self.output = nn.Linear(hidden, self.num_items)
        xavier_normal(self.input, self.to_latent, self.from_latent, self.output)
        self.register_buffer("updates", torch.zeros((), dtype=torch.long))

    def posterior(self, history: SparseMatrix) -> tuple[Tensor, Tensor]:
        """The mean and the log variance of each history's code."""
        unit = history.normalized(0.5, 0)  # A binary row's length is the root of its sum.
        hidden = self.input(drop_entries(unit, self.settings.dropout, self.training)).tanh()
        mean, log_variance = self.to_latent(hidden).chunk(2, dim=1)
        return mean, log_variance

    def loss(self, users: Tensor) -> dict[str, Tensor]:
        s, history = self.settings, self.graph.select(users)
        mean, log_variance = self.posterior(history)
        code = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        log_probability = self.output(self.from_latent(code).tanh()).log_softmax(1)
        nll = -log_probability[history.row, history.col].sum() / len(users)
        kl = (mean.square() + log_variance.exp() - log_variance - 1).sum(1).mean() / 2
        beta = (self.updates / s.anneal_steps).clamp(max=s.kl_weight)
        self.updates += self.training
        return {"loss": nll + beta * kl, "nll": nll, "kl": kl}

    def scorer(self) -> Scorer:
        return linear_scorer(
            lambda history, _: self.from_latent(self.posterior(history)[0]).tanh(), self.output
        )
