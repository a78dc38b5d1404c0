"""Passing over a whole graph without making it dense."""

from collections.abc import Iterator

import torch

from tvdiff_pyg.sparse.matrix import SparseMatrix

_BLOCK_CELLS = 2**23


def row_blocks(matrix: SparseMatrix) -> Iterator[tuple[slice, SparseMatrix]]:
    """Runs of rows, short enough that one as a dense block is small beside either side."""
    size = max(_BLOCK_CELLS // max(matrix.shape), 1)
    for start in range(0, matrix.shape[0], size):
        stop = min(start + size, matrix.shape[0])
        yield slice(start, stop), matrix.select(torch.arange(start, stop))
