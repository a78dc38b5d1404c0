"""SASRec, trained with a sampled softmax."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import torch
from torch import Tensor, nn

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import (
    InnerProductScorer,
    Model,
    ModelData,
    Scorer,
    copy_weights,
    shuffled_batches,
)
from tvdiff_pyg.models.memory import require_memory
from tvdiff_pyg.models.registry import register_model
from tvdiff_pyg.models.sasrec.attention import AttentionBlock, causal_graph
from tvdiff_pyg.models.sasrec.settings import INFO, SASRecSettings
from tvdiff_pyg.models.stage import Stage
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import row_blocks
from tvdiff_pyg.sparse.layout import Layout

_WEIGHT_COPIES = 5  # With the gradient, two moments and the best epoch's weights.
_BETAS = (0.9, 0.98)  # As in the authors' code.


@register_model(INFO)
class SASRec(Model[SASRecSettings]):
    """Kang and McAuley, `Self-Attentive Sequential Recommendation
    <https://arxiv.org/abs/1808.09781>`_, ICDM 2018.

    Causal self-attention turns each place of a history into a vector, whose inner product with an
    item's own scores that item as the next. The loss is a softmax over the true next item and
    uniform negatives, in place of the paper's binary loss on one negative. An item that a user
    had several times stands once in the history, at its latest place.
    """

    distribution = "softmax"

    def __init__(self, data: ModelData, settings: SASRecSettings | None = None) -> None:
        super().__init__(data, settings)
        s = self.settings
        weights = (self.num_items + s.length + 6 * s.layers * s.hidden) * s.hidden
        what = f"SASRec at hidden={s.hidden}"
        require_memory(4 * _WEIGHT_COPIES * weights, torch.device("cpu"), what, "Lower hidden.")
        self.items = nn.Embedding(self.num_items, s.hidden)
        self.positions = nn.Embedding(s.length, s.hidden)
        self.blocks = nn.ModuleList(
            AttentionBlock(s.hidden, s.heads, s.dropout) for _ in range(s.layers)
        )
        self.dropout, self.norm = nn.Dropout(s.dropout), nn.LayerNorm(s.hidden)
        for weight in self.parameters():
            if weight.dim() > 1:
                nn.init.xavier_normal_(weight)

    @cached_property
    def sequences(self) -> SparseMatrix:
        """The training histories that have an item to read and one to predict."""
        rows = in_order(self.graph, self.settings.length + 1)
        users = (rows.degree > 1).nonzero().squeeze(1)
        if not len(users):
            raise TrainingError(
                "No user has two items, so SASRec has no next item to learn. Use more data, or "
                "the popularity model."
            )
        return rows.select(users)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """A state for each of the items' vectors ``x``, which are sequences laid end to end."""
        last = (lengths.cumsum(0) - 1).repeat_interleave(lengths)
        positions = self.positions(last - torch.arange(len(x), device=x.device))
        x = self.dropout(x * self.settings.hidden**0.5 + positions)
        graph = causal_graph(lengths)
        for block in self.blocks:
            x = block(x, graph)
        states: Tensor = self.norm(x)
        return states

    def warm_start(self, earlier: Self) -> None:
        copy_weights(earlier, self)

    def stages(self) -> list[Stage]:
        rate = self.settings.learning_rate
        optimizer = torch.optim.Adam(self.parameters(), rate, _BETAS, fused=True)
        return [Stage(self.batches, self.loss, optimizer)]

    def batches(self) -> Sequence[Tensor]:
        return shuffled_batches(self.sequences.shape[0], self.settings.batch_size)

    def loss(self, batch: Tensor) -> dict[str, Tensor]:
        rows = self.sequences.select(batch)
        has_next = (rows.row[1:] == rows.row[:-1]).nonzero().squeeze(1)
        read, wanted = rows.col[has_next], rows.col[has_next + 1]
        states = self(self.items(read), rows.degree - 1)
        # Each place has the item that follows it, and then its own negatives.
        count = 1 + self.settings.negatives
        among = torch.randint(self.num_items, (len(wanted), count), device=self.device)
        among[:, 0] = wanted
        rowptr = count * torch.arange(len(wanted) + 1, device=self.device)
        candidates = SparseMatrix.ones(Layout(rowptr, among.flatten(), self.num_items))
        logits = candidates.dots(states, self.items.weight).view(-1, count)
        return {"loss": -logits.log_softmax(1)[:, 0].mean()}

    def scorer(self) -> Scorer:
        def encode(history: SparseMatrix, _: Tensor | None) -> Tensor:
            blocks = row_blocks(in_order(history, self.settings.length), size=256)
            return torch.cat([self._last_states(rows) for _, rows in blocks])

        return InnerProductScorer(encode, self.items.weight.detach())

    def _last_states(self, rows: SparseMatrix) -> Tensor:
        """They are zero for an empty row."""
        states = nn.functional.pad(self(self.items(rows.col), rows.degree), (0, 0, 1, 0))
        return states[rows.layout.rowptr[1:] * (rows.degree > 0)]


def in_order(history: SparseMatrix, length: int) -> SparseMatrix:
    """Each row's latest items, from the earliest of them on."""
    latest = History.of(history).latest(length)
    turns = (latest.row * length - latest.steps_back).argsort()
    return SparseMatrix.from_entries(latest.row, latest.col[turns], latest.shape)
