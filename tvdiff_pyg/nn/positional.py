"""Reading a history in order."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FIRST_DECAY = 0.7


class PositionalSum(nn.Module):
    r"""Sums items' vectors, each times a learnt vector for how many steps back it lies.

    .. math:: y_r = \sum_{j \in r} p_{s_j} \odot x_j, \qquad p_s = (1 + s)^{-0.7} \text{ at first}

    Args:
        steps: How many of a row's latest items can be told apart.
        channels: The width of the vectors.
        dropout: Applied to each term of the sum, in training.
    """

    def __init__(self, steps: int, channels: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(steps, channels))
        self.dropout = dropout
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        self.weight.copy_(torch.arange(1, len(self.weight) + 1).pow(-_FIRST_DECAY).unsqueeze(1))

    def forward(self, x: Tensor, steps_back: Tensor, index: Tensor, dim_size: int) -> Tensor:
        """``[dim_size, channels]`` sums of ``x``, whose row ``j`` belongs to row ``index[j]``."""
        terms = x * self.weight.index_select(0, steps_back)
        terms = functional.dropout(terms, self.dropout, self.training)
        return terms.new_zeros(dim_size, x.size(1)).index_add_(0, index, terms)
