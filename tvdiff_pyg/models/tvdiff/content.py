"""Item features in TV-Diff+'s item branch: H = tanh(R̄ᵀ W_U + s (C W_C + X W_X))."""

import torch
from torch import Tensor, nn

from tvdiff_pyg.interactions import ItemFeatures
from tvdiff_pyg.nn import FeatureBranch


class WithFeatures(nn.Module):
    """Adds the features' message, times ``scale``, to the users'.

    An item that nobody has had gets only the first. So that it can stand alone, training takes the
    users' message away from a share ``dropout`` of the items.

    With ``fill``, an item with no feature gets the mean message of the others. What all messages
    share changes no ranking, so training lets it drift, and an item that lacked it would gain or
    lose by that alone.
    """

    edge_index: Tensor
    edge_weight: Tensor
    x: Tensor
    blank: Tensor | None

    def __init__(
        self, features: ItemFeatures, hidden: int, scale: float, dropout: float, fill: bool = False
    ) -> None:
        super().__init__()
        tokens, self.scale, self.dropout = features.tokens, scale, dropout
        self.branch = FeatureBranch(*tokens.shape, features.vectors.size(1), hidden)
        self.register_buffer("edge_index", tokens.edge_index.flip(0), persistent=False)
        self.register_buffer("edge_weight", tokens.value, persistent=False)
        self.register_buffer("x", features.vectors, persistent=False)
        blank = features.vectors.new_tensor(~features.described).unsqueeze(1)
        has_both = 0 < blank.sum() < len(blank)
        self.register_buffer("blank", blank if fill and has_both else None, persistent=False)

    def forward(self, from_users: Tensor) -> Tensor:
        from_features: Tensor = self.branch(self.edge_index, self.edge_weight, self.x) * self.scale
        if self.blank is not None:
            mean = from_features.sum(0) / (1 - self.blank).sum()
            from_features = from_features + (self.blank * mean).to(from_features.dtype)
        if not self.training:
            return (from_features + from_users).tanh_()
        kept = torch.rand(len(from_users), 1, device=from_users.device) >= self.dropout
        return from_features.addcmul(from_users, kept.to(from_users.dtype)).tanh_()
