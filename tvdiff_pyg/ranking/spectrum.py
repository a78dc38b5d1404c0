"""A graph's leading singular vectors, by subspace iteration, in blocks of rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.progress import tracked
from tvdiff_pyg.ranking.links import Floats, Links, embed
from tvdiff_pyg.ranking.stacking import BLOCK_ROWS, stacked, stacked_transpose

_ROUNDS, _SPARE_COLUMNS = 7, 10
# The blocks' Gram matrices are added in one order, however many processes there are.
_MOST_BLOCKS = 240
_NEGLIGIBLE = 1e-6
_TASK = "Finding the graph's communities"


def right_singular_vectors(graph: Links, rank: int) -> Callable[[slice], Floats]:
    """A function that gives any rows of V, the ``[targets, rank]`` matrix of the leading ones.

    A direction in which the graph has next to nothing is left at zero.
    """
    turned, width = stacked_transpose(graph, _TASK), rank + _SPARE_COLUMNS

    def noise(span: slice) -> Floats:
        chance = np.random.default_rng(span.start)
        return chance.random((span.stop - span.start, width), np.float32) - np.float32(0.5)

    (left,) = stacked(lambda span: [noise(span)], graph.num_rows)
    for _ in tracked(range(_ROUNDS), _ROUNDS, _TASK):
        right, gram = _product(turned, left)
        squares, axes = np.linalg.eigh(gram)
        kept = squares > _NEGLIGIBLE * squares[-1]
        to_orthonormal = (axes * kept / np.sqrt(np.where(kept, squares, 1))).astype(np.float32)
        left, gram = _product(graph, right, to_orthonormal)
    leading = np.linalg.eigh(gram)[1][:, : -rank - 1 : -1].astype(np.float32)
    mixing = to_orthonormal @ leading
    return lambda span: right[span] @ mixing


def _product(
    links: Links, table: Floats, mixing: Floats | None = None
) -> tuple[Floats, NDArray[np.float64]]:
    """``links @ table @ mixing``, and its Gram matrix."""

    def block(span: slice) -> tuple[Floats, Floats]:
        rows = embed(links.rows(span), table)
        rows = rows if mixing is None else rows @ mixing
        return rows, (rows.T @ rows)[None]

    block_rows = max(BLOCK_ROWS, links.num_rows // _MOST_BLOCKS)
    product, grams = stacked(block, links.num_rows, block_rows=block_rows)
    return product, grams.sum(0, np.float64)
