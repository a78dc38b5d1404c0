"""CDAE."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from tvdiff_pyg.models.autoencoders.base import RowModel
from tvdiff_pyg.models.autoencoders.cdae.settings import INFO, CDAESettings
from tvdiff_pyg.models.autoencoders.layers import (
    RowLinear,
    drop_entries,
    linear_scorer,
    xavier_normal,
)
from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.nn import ARGumbelSampler, SparseMatrix

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "identity": lambda hidden: hidden,
    "relu": torch.relu,
}


@register_model(INFO)
class CDAE(RowModel[CDAESettings]):
    """Wu et al., Collaborative Denoising Auto-Encoders for Top-N Recommender Systems, WSDM 2016.

    The logits are ``g(Dropout(x) W + v_u + c) W′ + c′``, and the loss is their cross-entropy with
    the whole history. A new user has ``v_u = 0``, so a known user's history, given as a basket,
    scores a little differently from that user.

    The paper updates after each user; here a step takes a batch of them.
    """

    distribution = "softmax"

    def build(self) -> None:
        hidden = self.settings.hidden
        self.input = RowLinear(self.num_items, hidden)
        self.user_vectors = nn.Parameter(torch.zeros(self.num_users, hidden))
        self.output = nn.Linear(hidden, self.num_items)
        xavier_normal(self.input, self.output, bias_std=0)
        self.sampler = ARGumbelSampler(gamma=1)

    def encode(self, history: SparseMatrix, users: Tensor | None) -> Tensor:
        hidden = self.input(drop_entries(history, self.settings.dropout, self.training))
        if users is not None:
            hidden = hidden + functional.embedding(users, self.user_vectors)
        return _ACTIVATIONS[self.settings.activation](hidden)

    def loss(self, users: Tensor) -> dict[str, Tensor]:
        history = self.graph.select(users)
        hidden = self.encode(history, users.to(self.device, non_blocking=True))
        if self.settings.targets == "all":
            total = functional.binary_cross_entropy_with_logits(
                self.output(hidden), history.to_dense(), reduction="sum"
            )
            return {"loss": total / len(users)}

        weight, rounds = self.output.weight, self.settings.negatives
        # Each round draws one negative for each positive. One matrix then holds all the targets.
        negatives = [self.sampler(hidden, weight, history) for _ in range(rounds)]
        targets = SparseMatrix.stack([history.with_value(-history.value), *negatives])
        logits = targets.dots(hidden.repeat(rounds + 1, 1), weight)
        logits = logits + self.output.bias.index_select(0, targets.col)
        return {"loss": functional.softplus(logits * targets.value).sum() / len(users)}

    def scorer(self) -> Scorer:
        return linear_scorer(self.encode, self.output)
