"""A graph's leading singular vectors, by subspace iteration, in blocks of rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.progress import tracked
from tvdiff_pyg.ranking.links import Floats, Links, embed
from tvdiff_pyg.ranking.stacking import BLOCK_ROWS, stacked, stacked_transpose

_ROUNDS, _SPARE_COLUMNS = 6, 10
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

    # One name for both sides, so that a table is freed as soon as the next is made.
    table, gram = _product(turned, stacked(lambda span: [noise(span)], graph.num_rows)[0])
    for _ in tracked(range(_ROUNDS), _ROUNDS, _TASK):
        table, _gram = _product(graph, table, _to_orthonormal(gram))
        table, gram = _product(turned, table)
    mixing = _to_orthonormal(gram)
    axes = np.linalg.eigh(_product(graph, table, mixing)[1])[1]
    to_leading = mixing @ axes[:, : -rank - 1 : -1].astype(np.float32)
    return lambda span: table[span] @ to_leading


def _to_orthonormal(gram: NDArray[np.float64]) -> Floats:
    """What a table with this Gram matrix is multiplied by, to make its columns orthonormal."""
    squares, axes = np.linalg.eigh(gram)
    kept = squares > _NEGLIGIBLE * squares[-1]
    return np.asarray(axes * kept / np.sqrt(np.where(kept, squares, 1)), np.float32)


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
