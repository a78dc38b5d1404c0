"""Graph filters on items, none of which builds an items x items matrix.

A *signal* is a dense ``[items, rows]`` block, one history a column: sparse products are fastest
in that layout.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from tvdiff_pyg.sparse.matrix import SparseMatrix, degree_power

# A CPU multiplies about twice as fast while a signal is narrow enough to stay in its cache.
_CPU_SIGNAL_WIDTH = 64
_MOST_SVD_ROUNDS = 100
_MOST_DEGREE = 8
_MOST_GAIN = 1e8  # Beyond it, float32 rounding buries the last vectors under the first.
_NULL_EIGENVALUE = 1e-6  # As a share of the largest.


def to_signal(history: SparseMatrix) -> Tensor:
    """Sparse ``[rows, items]`` histories as a signal."""
    rows, items = history.shape
    signal = history.value.new_zeros(items, rows)
    return signal.index_put_((history.col, history.row), history.value, accumulate=True)


def filter_rows(to_filtered: Callable[[SparseMatrix], Tensor], history: SparseMatrix) -> Tensor:
    """``[rows, items]`` scores, from a function that maps any histories to their signal."""
    scores = history.value.new_empty(history.shape)
    for band in _bands(history.shape[0], history.device):
        scores[band] = to_filtered(history.select(torch.arange(band.start, band.stop))).t()
    return scores


def _bands(count: int, device: torch.device) -> list[slice]:
    width = _CPU_SIGNAL_WIDTH if device.type == "cpu" else max(count, 1)
    return [slice(start, min(start + width, count)) for start in range(0, count, width)]


def item_product(graph: SparseMatrix, signal: Tensor) -> Tensor:
    """``Gᵀ G signal``: one hop from items to users, and one back."""
    return graph.t() @ (graph @ signal)


def low_pass(basis: Tensor, degree: Tensor, power: float) -> Callable[[SparseMatrix], Tensor]:
    """The ideal low-pass filter ``X D^-power V Vᵀ D^power``, from sparse histories to a signal."""
    analysis = basis * degree_power(degree, -power).unsqueeze(1)
    synthesis = basis * degree_power(degree, power).unsqueeze(1)
    return lambda history: synthesis @ (history @ analysis).t()


def chebyshev_filter(
    graph: SparseMatrix, signal: Tensor, coefficients: Sequence[float], bound: float = 1.0
) -> Tensor:
    """``Σ c_k T_k(M) signal``, where ``M = I − 2 GᵀG / bound`` maps [0, bound] to [1, −1]."""
    total = signal * coefficients[0]
    previous, current = None, signal
    for coefficient in coefficients[1:]:
        following = item_product(graph, current)
        torch.add(current, following, alpha=-2 / bound, out=following)
        if previous is not None:
            following.mul_(2).sub_(previous)
        previous, current = current, following
        if abs(coefficient) > 1e-12:  # A symmetric response has no even terms.
            total.add_(current, alpha=coefficient)
    return total


def plateau_coefficients(order: int, flatness: float) -> list[float]:
    """ChebyCF's interpolation of the response ``½ − ½ sign(y) |y|^flatness``.

    As in its released model, heights are read at the Chebyshev extrema, to 3 decimals, and then
    treated as heights at the nodes.
    """
    index = torch.arange(order + 1, dtype=torch.float64)
    y = torch.cos((order - index) * math.pi / order).round(decimals=3)
    heights = (0.5 - 0.5 * y.sign() * y.abs() ** flatness).round(decimals=3)
    angles = (order - index + 0.5) * math.pi / (order + 1)
    coefficients = 2 / (order + 1) * torch.cos(index.outer(angles)) @ heights
    coefficients[0] /= 2
    return coefficients.tolist()


def truncated_svd(graph: SparseMatrix, rank: int, tolerance: float = 1e-3) -> tuple[Tensor, Tensor]:
    """The leading singular values, and their right singular vectors as ``[items, rank]``.

    An interaction graph's spectrum decays too slowly for a few power iterations, so this is
    Chebyshev-accelerated subspace iteration, run until every eigenpair of the Gram matrix has a
    relative residual below ``tolerance``. A matrix of lower rank gives fewer vectors. The start
    is drawn from torch's generator.
    """
    users, items = graph.shape
    tall = graph if users >= items else graph.t()
    side = tall.shape[1]
    if rank == 0 or graph.nnz == 0:
        return graph.value.new_empty(0), graph.value.new_empty(items, 0)
    width = min(rank + max(rank // 4, 16), side)
    block = graph.value.new_empty(side, width).normal_()
    for _ in range(_MOST_SVD_ROUNDS):
        values, block, residuals = _ritz_pairs(tall, block)
        null = _NULL_EIGENVALUE * float(values[0])
        if width == side or bool((residuals <= tolerance * values + null)[:rank].all()):
            break
        # The polynomial stays within ±1 up to the block's last eigenvalue, and soars above it.
        bound = max(float(values[-1]), null)
        growth = math.acosh(max(2 * float(values[0]) / bound - 1, 1.01))
        degree = min(max(int(math.log(_MOST_GAIN) / growth), 1), _MOST_DEGREE)
        for band in _bands(width, graph.device):
            columns = block[:, band].contiguous()
            block[:, band] = chebyshev_filter(tall, columns, [0.0] * degree + [1.0], bound)
    rank = min(rank, int((values > null).sum()))
    singular, vectors = values[:rank].sqrt(), block[:, :rank].contiguous()
    return singular, vectors if tall is graph else (tall @ vectors) / singular


def _ritz_pairs(graph: SparseMatrix, block: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The best eigenpairs of ``GᵀG`` in a block's span, largest first, and their residuals."""
    basis = torch.linalg.qr(block).Q.contiguous()
    image = item_product(graph, basis)
    small = torch.linalg.eigh((basis.t() @ image).double())
    values, rotation = (part.flip(-1).to(block.dtype) for part in small)
    vectors = basis @ rotation
    return values, vectors, (image @ rotation - vectors * values).norm(dim=0)
