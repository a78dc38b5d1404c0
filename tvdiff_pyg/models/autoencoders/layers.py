"""The first and last layers of the networks on user rows."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from tvdiff_pyg.models.base import InnerProductScorer
from tvdiff_pyg.sparse import SparseMatrix


class RowLinear(nn.Module):
    """A linear layer that also takes sparse rows, so its weight is ``[inputs, outputs]``."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # As torch's own linear layer starts.
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    def forward(self, rows: SparseMatrix | Tensor) -> Tensor:
        return rows @ self.weight + self.bias


def xavier_normal(*layers: nn.Linear | RowLinear, bias_std: float = 1e-3) -> None:
    for layer in layers:
        nn.init.xavier_normal_(layer.weight)
        nn.init.normal_(layer.bias, std=bias_std)


def drop_entries(history: SparseMatrix, share: float, training: bool) -> SparseMatrix:
    """Inverted dropout, drawn for the entries alone."""
    return history.with_value(functional.dropout(history.value, share, training))


def linear_scorer(
    encode: Callable[[SparseMatrix, Tensor | None], Tensor], output: nn.Linear
) -> InnerProductScorer:
    """``output(encode(…))`` as an inner product, in which the bias is one more coordinate."""
    return InnerProductScorer(
        lambda history, users: functional.pad(encode(history, users), (0, 1), value=1.0),
        torch.cat([output.weight, output.bias.unsqueeze(1)], dim=1),
    )
