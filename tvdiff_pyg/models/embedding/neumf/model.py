"""NeuMF."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from tvdiff_pyg.models.base import ModelData, Scorer
from tvdiff_pyg.models.embedding.base import EmbeddingModel, gather, in_batches, require_users
from tvdiff_pyg.models.embedding.neumf.settings import INFO, NeuMFSettings
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.sparse import SparseMatrix

# Activations held at once when scoring: a CPU wants them in its cache, and a GPU few launches.
_CPU_CHUNK_FLOATS = 2**18
_GPU_CHUNK_FLOATS = 2**26


@register_model(INFO)
class NeuMF(EmbeddingModel[NeuMFSettings]):
    """He et al., `Neural Collaborative Filtering <https://arxiv.org/abs/1708.05031>`_, WWW 2017.

    The logit of a pair is a linear function of ``p_u ⊙ q_i`` and of an MLP on ``[p′_u; q′_i]``,
    trained by cross-entropy against sampled negatives. A row of the table holds both of a node's
    vectors. The two branches are not pretrained.
    """

    def __init__(self, data: ModelData, settings: NeuMFSettings | None = None) -> None:
        super().__init__(data, settings)
        s = self.settings
        widths = [max(2 * s.hidden >> layer, 1) for layer in range(s.layers + 1)]
        self.mlp = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            linear = nn.Linear(inputs, outputs)
            nn.init.xavier_uniform_(linear.weight)
            nn.init.zeros_(linear.bias)
            self.mlp.extend(nn.Sequential(nn.Dropout(s.dropout), linear, nn.ReLU(inplace=True)))
        self.output = nn.Linear(s.hidden + widths[-1], 1)

    def forward(self, nodes: Tensor) -> Tensor:
        """The logits of rows of (user, item, item, …) nodes, one for each item."""
        users, items = gather(self.table, nodes).split([1, nodes.size(1) - 1], dim=1)
        user_factors, user_inputs = users.expand_as(items).chunk(2, dim=2)
        item_factors, item_inputs = items.chunk(2, dim=2)
        top = self.mlp(torch.cat([user_inputs, item_inputs], dim=2).flatten(0, 1))
        logits: Tensor = self.output(
            torch.cat([(user_factors * item_factors).flatten(0, 1), top], 1)
        )
        return logits.view(len(nodes), -1)

    def batches(self) -> Sequence[Tensor]:
        return in_batches(self.triples.epoch(self.settings.negatives), self.settings.batch_size)

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        logits = self(batch)
        labels = torch.zeros_like(logits)
        labels[:, 0].fill_(1)
        return {"loss": nn.functional.binary_cross_entropy_with_logits(logits, labels)}

    def scorer(self) -> Scorer:
        width, first, rest = self.settings.hidden, cast(nn.Linear, self.mlp[1]), self.mlp[2:]
        factors, inputs = self.table.chunk(2, dim=1)
        product_weight, top_weight = self.output.weight[0, :width], self.output.weight[0, width:]
        item_factors = factors[self.num_users :] * product_weight
        # The first layer is a sum of a user's part and an item's, so neither is made twice.
        user_weight, item_weight = first.weight.chunk(2, dim=1)
        item_parts = inputs[self.num_users :] @ item_weight.t() + first.bias
        floats = _GPU_CHUNK_FLOATS if self.device.type == "cuda" else _CPU_CHUNK_FLOATS
        columns = min(max(floats // width, 1), self.num_items)
        rows = max(floats // (width * columns), 1)

        def score(_: SparseMatrix, users: Tensor | None) -> Tensor:
            users = require_users(users)
            scores = torch.addmm(self.output.bias, factors[users], item_factors.t())
            user_parts = (inputs[users] @ user_weight.t()).unsqueeze(1)
            for band, user_part in zip(scores.split(rows), user_parts.split(rows), strict=True):
                for tile, item_part in zip(
                    band.split(columns, dim=1), item_parts.split(columns), strict=True
                ):
                    tile.add_(rest(user_part + item_part) @ top_weight)
            return scores

        return score

    @property
    def _table_width(self) -> int:
        return 2 * self.settings.hidden

    def _initialize(self) -> None:
        self.table.normal_(std=0.01)

    def _step_floats(self, rows: int) -> int:
        return super()._step_floats(rows * (1 + self.settings.negatives))
