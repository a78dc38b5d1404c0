"""Passing over a matrix's rows, a block at a time, so that it is never dense as a whole."""

from collections.abc import Iterator

import torch
from torch import Tensor

from tvdiff_pyg.sparse.matrix import SparseMatrix

_BLOCK_CELLS = 2**23


def row_blocks(
    matrix: SparseMatrix,
    rows: Tensor | None = None,
    cells: int | None = None,
    size: int | None = None,
) -> Iterator[tuple[slice, SparseMatrix]]:
    """Yield ``(span, matrix.select(rows[span]))`` until ``rows`` is used up.

    Args:
        matrix: The matrix.
        rows: Row numbers, in any order and with repeats. By default, every row in order.
        cells: As in :func:`block_size`.
        size: The number of rows in a block, in place of ``cells``.
    """
    rows = torch.arange(matrix.shape[0]) if rows is None else rows
    for span in spans(len(rows), size or block_size(matrix, cells)):
        yield span, matrix.select(rows[span])


def block_size(matrix: SparseMatrix, cells: int | None = None) -> int:
    """How many dense rows, as long as the matrix's longer side, fit in ``cells``. At least 1."""
    cells = _BLOCK_CELLS if cells is None else cells
    return max(cells // max(*matrix.shape, 1), 1)


def spans(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` as ``Tensor.split`` does: a count of 0 gives one empty span."""
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]
