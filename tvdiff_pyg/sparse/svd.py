"""The truncated singular value decomposition of a sparse matrix."""

import math
import warnings

import torch
from torch import Tensor

from tvdiff_pyg.sparse.filters import chebyshev_filter, item_product, signal_width
from tvdiff_pyg.sparse.matrix import SparseMatrix

_MOST_ROUNDS = 100
_MOST_DEGREE = 8
_MOST_GAIN = 1e8  # Beyond it, float32 rounding buries the last vectors under the first.
_NULL_EIGENVALUE = 1e-6  # As a share of the largest.


def truncated_svd(graph: SparseMatrix, rank: int, tolerance: float = 1e-3) -> tuple[Tensor, Tensor]:
    """The leading singular values, and their right singular vectors as ``[items, rank]``.

    An interaction graph's spectrum decays too slowly for a few power iterations, so this is
    Chebyshev-accelerated subspace iteration, run until every eigenpair of the Gram matrix has a
    relative residual below ``tolerance``. A matrix of lower rank gives fewer vectors. The start
    is drawn from torch's generator.

    Warns:
        RuntimeWarning: If the iteration ends before the tolerance is met.
    """
    users, items = graph.shape
    tall = graph if users >= items else graph.t()
    side = tall.shape[1]
    if rank == 0 or graph.nnz == 0:
        return graph.value.new_empty(0), graph.value.new_empty(items, 0)
    width = min(rank + max(rank // 4, 16), side)
    block = graph.value.new_empty(side, width).normal_()
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        values, block, residuals = _ritz_pairs(tall, block)
        null = _NULL_EIGENVALUE * float(values[0])
        converged = (residuals <= tolerance * values + null)[:rank]
        if width == side or bool(converged.all()):
            break
        if rounds_left:
            _amplify_leading(tall, block, float(values[0]), max(float(values[-1]), null))
        else:
            warnings.warn(
                f"The SVD did not converge in {_MOST_ROUNDS} rounds: {int((~converged).sum())} of "
                f"{len(converged)} vectors have a relative residual above {tolerance:g}. They "
                "are orthonormal, but only approximate the singular vectors.",
                RuntimeWarning,
                stacklevel=2,
            )
    rank = min(rank, int((values > null).sum()))
    singular, vectors = values[:rank].sqrt(), block[:, :rank].contiguous()
    return singular, vectors if tall is graph else (tall @ vectors) / singular


def _amplify_leading(graph: SparseMatrix, block: Tensor, largest: float, bound: float) -> None:
    """Filter a block in place, by a polynomial that is within ±1 up to ``bound`` and then soars."""
    growth = math.acosh(max(2 * largest / bound - 1, 1.01))
    degree = min(max(int(math.log(_MOST_GAIN) / growth), 1), _MOST_DEGREE)
    for band in block.split(signal_width(block.size(1), block.device), dim=1):
        band.copy_(chebyshev_filter(graph, band.contiguous(), [0.0] * degree + [1.0], bound))


def _ritz_pairs(graph: SparseMatrix, block: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The best eigenpairs of ``GᵀG`` in a block's span, largest first, and their residuals."""
    basis = torch.linalg.qr(block).Q.contiguous()
    image = item_product(graph, basis)
    small = torch.linalg.eigh((basis.t() @ image).double())
    values, rotation = (part.flip(-1).to(block.dtype) for part in small)
    vectors = basis @ rotation
    return values, vectors, (image @ rotation - vectors * values).norm(dim=0)
