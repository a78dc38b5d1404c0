"""The kernels as custom operators, which ``torch.compile`` calls without looking inside.

Eager code calls the kernels directly: that is cheaper, and it can keep a matrix's transpose.
"""

from typing import Any

import torch
from torch import Tensor

from tvdiff_pyg.sparse import kernels
from tvdiff_pyg.sparse.layout import Layout


def sort(row: Tensor, col: Tensor, shape: tuple[int, int]) -> tuple[Layout, Tensor]:
    """:meth:`Layout.sort`, through an operator."""
    rowptr, col, order = _coo_to_csr(row, col, *shape)
    return Layout(rowptr, col, shape[1]), order


@torch.library.custom_op("tvdiff_pyg::coo_to_csr", mutates_args=())
def _coo_to_csr(
    row: Tensor, col: Tensor, num_rows: int, num_cols: int
) -> tuple[Tensor, Tensor, Tensor]:
    return kernels.coo_to_csr(row, col, (num_rows, num_cols))


@_coo_to_csr.register_fake
def _(row: Tensor, col: Tensor, num_rows: int, num_cols: int) -> tuple[Tensor, Tensor, Tensor]:
    return row.new_empty(num_rows + 1), col.new_empty(col.shape), col.new_empty(col.shape)


@torch.library.custom_op("tvdiff_pyg::sddmm", mutates_args=())
def _sddmm(rowptr: Tensor, col: Tensor, left: Tensor, right: Tensor) -> Tensor:
    return kernels.sddmm(rowptr, col, len(right), left, right)


@_sddmm.register_fake
def _(rowptr: Tensor, col: Tensor, left: Tensor, right: Tensor) -> Tensor:
    return left.new_empty(col.shape)


@torch.library.custom_op("tvdiff_pyg::spmm", mutates_args=())
def spmm(
    rowptr: Tensor, col: Tensor, value: Tensor, num_cols: int, dense: Tensor, transpose: bool
) -> Tensor:
    """``A @ dense`` or ``A.T @ dense``, with gradients for ``value`` and ``dense``."""
    layout = Layout(rowptr, col, num_cols)
    return layout.transposed_times(value, dense) if transpose else layout.times(value, dense)


@spmm.register_fake
def _(
    rowptr: Tensor, col: Tensor, value: Tensor, num_cols: int, dense: Tensor, transpose: bool
) -> Tensor:
    return dense.new_empty(num_cols if transpose else rowptr.size(0) - 1, dense.size(1))


def _save_spmm(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    rowptr, col, value, ctx.num_cols, dense, ctx.transpose = inputs
    ctx.save_for_backward(rowptr, col, value, dense if value.requires_grad else None)


def _spmm_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    rowptr, col, value, dense = ctx.saved_tensors
    value_grad = dense_grad = None
    if ctx.needs_input_grad[2]:
        value_grad = _sddmm(rowptr, col, *((dense, grad) if ctx.transpose else (grad, dense)))
    if ctx.needs_input_grad[4]:
        dense_grad = spmm(rowptr, col, value, ctx.num_cols, grad, not ctx.transpose)
    return None, None, value_grad, None, dense_grad, None


spmm.register_autograd(_spmm_backward, setup_context=_save_spmm)
