"""Items' words, categories and vectors, as one more message to each item."""

import torch
from torch import Tensor, nn
from torch_geometric.typing import Adj, OptTensor

from tvdiff_pyg.nn.conv import DegreeNormConv


class FeatureBranch(nn.Module):
    r"""What an item's features say of it, whether or not any user has had it.

    .. math:: M = C W_C + X W_X

    :math:`C` is the weighted graph of items and tokens, so the first term is one
    :class:`DegreeNormConv` from a third type of node. :math:`X` holds dense vectors.

    Args:
        num_items: The size of the catalogue.
        num_tokens: The number of words and categories.
        in_channels: The width of the items' dense vectors, or 0.
        out_channels: The width of the result.
    """

    def __init__(
        self, num_items: int, num_tokens: int, in_channels: int, out_channels: int
    ) -> None:
        super().__init__()
        self.size = (num_tokens, num_items)
        self.conv = DegreeNormConv("none", cached=True)
        self.token_weight = nn.Parameter(torch.empty(num_tokens, out_channels))
        self.vector_weight = nn.Parameter(torch.empty(in_channels, out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        tokens_std = self.token_weight.size(1) ** -0.5
        nn.init.normal_(self.token_weight, std=tokens_std)
        nn.init.normal_(self.vector_weight, std=tokens_std / max(len(self.vector_weight), 1) ** 0.5)

    def forward(
        self, edge_index: Adj, edge_weight: OptTensor = None, x: OptTensor = None
    ) -> Tensor:
        """``[items, out_channels]``, from the edges from tokens to items and the items' ``x``."""
        messages: Tensor = self.conv((self.token_weight, None), edge_index, edge_weight, self.size)
        return messages if x is None else messages.addmm(x, self.vector_weight)
