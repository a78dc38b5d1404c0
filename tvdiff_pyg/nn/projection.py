"""A noised, dropped-out history times a weight table, with no rows x items draw."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tvdiff_pyg.nn.schedule import NoiseSchedule
from tvdiff_pyg.sparse.matrix import SparseMatrix


def project_noised(
    history: SparseMatrix,
    weight: Tensor,
    schedule: NoiseSchedule,
    t: Tensor,
    dropout: float = 0.0,
    rank: int = 16,
) -> Tensor:
    """``Dropout(x_t) @ weight`` for sparse rows ``x``, each noised to its own step ``t``.

    Only ``rank`` noise rows are drawn, and each history gets a random mix of them of unit length.
    Its noise is then still exactly N(0, I), so gradients stay unbiased. Dropout on the noise is
    matched in variance, not in law.
    """
    kept = history.with_value(functional.dropout(history.value, dropout))
    noise_rows = torch.randn(rank, len(weight), device=weight.device, dtype=weight.dtype)
    signal, projected_noise = _ProjectBoth.apply(weight, kept, noise_rows)  # type: ignore[no-untyped-call]
    mix = functional.normalize(torch.randn(len(signal), rank, device=weight.device), dim=1)
    noise = (mix.to(weight.dtype) / math.sqrt(1 - dropout)) @ projected_noise
    return schedule.add_noise(signal, t, noise)


class _ProjectBoth(torch.autograd.Function):
    """Two products with one table, whose gradient is then allocated and written once."""

    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, sparse: SparseMatrix, dense: Tensor
    ) -> tuple[Tensor, Tensor]:
        ctx.layout, ctx.value, ctx.dense = sparse.layout, sparse.value.to(weight.dtype), dense
        return ctx.layout.times(ctx.value, weight), (dense @ weight).to(weight.dtype)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, sparse_grad: Tensor, dense_grad: Tensor) -> tuple[Tensor, None, None]:
        grad = ctx.layout.transposed_times(ctx.value, sparse_grad)
        return grad.addmm_(ctx.dense.t(), dense_grad), None, None
