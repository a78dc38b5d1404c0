"""The free-energy loss of vectors that are divided by width."""

from typing import Any

import torch
from torch import Tensor

from tvdiff_pyg.models.tvdiff.sharded.columns import Columns, pipelined
from tvdiff_pyg.nn import HelmholtzLoss
from tvdiff_pyg.nn.energy import WeightedItems, gram, sample_by_norm, score_dtypes
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.layout import Layout


class ShardedLoss(HelmholtzLoss):
    """The loss that ``whole`` gives, from one shard's columns of the users and the items."""

    def __init__(self, whole: HelmholtzLoss, columns: Columns) -> None:
        super().__init__(
            whole.entropy,
            whole.temperature,
            whole.energy_items,
            whole.normalize,
            whole.energy_weight,
            whole.softmax_items,
            whole.contrastive,
        )
        self.columns = columns

    def _scores(self, users: Tensor, items: Tensor, entries: SparseMatrix) -> Tensor:
        return self.columns.sum(super()._scores(users, items, entries))

    def _scores_and_square_sum(
        self, users: Tensor, items: Tensor, entries: SparseMatrix, distinct: WeightedItems | None
    ) -> tuple[Tensor, Tensor]:
        sample, weight = distinct or (None, None)
        if self.energy_items is not None and self.energy_items < len(items):
            squares = torch.linalg.vector_norm(items.detach(), dim=1, keepdim=True).square()
            sample, weight = sample_by_norm(self.columns.sum(squares).sqrt(), self.energy_items)
        dtype, products = score_dtypes(users)
        with torch.autocast(users.device.type, enabled=False):
            scores, square_sum = _Scores.apply(  # type: ignore[no-untyped-call]
                users.to(dtype),
                items.to(dtype),
                entries.layout,
                sample,
                weight,
                self.columns,
                products,
            )
        return self.columns.sum(scores), square_sum

    def _absolute_sums(self, users: Tensor, items: Tensor) -> Tensor:
        columns = self.columns
        part = super()._absolute_sums(columns.gather(users), columns.to_rows(items))
        return columns.sum_gradient(columns.sum(part))

    def _logsumexp(self, users: Tensor, items: Tensor) -> Tensor:
        # The vectors are far smaller than the partial scores, so it is they that travel.
        columns = self.columns
        own = super()._logsumexp(columns.to_rows(users), columns.gather(items))
        return columns.sum(columns.pad_rows(own.unsqueeze(1), len(users))).squeeze(1)


class _Scores(torch.autograd.Function):
    """This shard's part of the scores at some entries, and the whole sum of all squared scores.

    That sum is ⟨usersᵀusers, itemsᵀitems⟩. A Gram matrix pairs every column with every other, but
    it is a sum over rows, so the shards trade their columns for rows and trade the gradient back.
    """

    @staticmethod
    def forward(
        ctx: Any,
        users: Tensor,
        items: Tensor,
        entries: Layout,
        sample: Tensor | None,
        weight: Tensor | None,
        columns: Columns,
        products: torch.dtype,
    ) -> tuple[Tensor, Tensor]:
        repeated = users.repeat(entries.shape[0] // len(users), 1)
        squared = items if sample is None or weight is None else items[sample] * weight.sqrt()
        grams, saved = users.new_zeros(2, columns.width, columns.width), []
        which, blocks = _blocks(columns, users, squared)
        received = pipelined(columns.send_to_rows(block.to(products)) for block in blocks)
        for table, rows in zip(which, received, strict=True):
            grams[table] += gram(rows)
            saved.append(rows)
        columns.shard.sum_(grams)
        ctx.entries, ctx.columns, ctx.products = entries, columns, products
        ctx.save_for_backward(users, items, repeated, sample, weight, grams, *saved)
        return entries.dots(repeated, items), (grams[0] * grams[1]).sum()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor, square_grad: Tensor) -> tuple[Tensor | None, ...]:
        users, items, repeated, sample, weight, grams, *saved = ctx.saved_tensors
        grad, columns = grad.contiguous(), ctx.columns
        user_grad = ctx.entries.times(grad, items).view(-1, *users.shape).sum(0)
        item_grad = ctx.entries.transposed_times(grad, repeated)
        squared_grad = item_grad if sample is None else items.new_zeros(len(sample), items.size(1))
        factors = (grams.flip(0) * (2 * square_grad)).to(ctx.products)
        which, blocks = _blocks(columns, user_grad, squared_grad)
        received = pipelined(
            columns.send_to_columns(rows @ factors[table], len(block))
            for table, block, rows in zip(which, blocks, saved, strict=True)
        )
        for block, own in zip(blocks, received, strict=True):
            block.add_(own)
        if sample is not None:
            item_grad.index_add_(0, sample, squared_grad.mul_(weight.sqrt()))
        return user_grad, item_grad, *[None] * 5


def _blocks(columns: Columns, *tables: Tensor) -> tuple[list[int], list[Tensor]]:
    """Views of the tables that are small enough to send, and which table each is from."""
    spans = [(which, span) for which, table in enumerate(tables) for span in columns.blocks(table)]
    return [which for which, _ in spans], [tables[which][span] for which, span in spans]
