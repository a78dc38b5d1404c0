"""A sparse graph of items, in which each keeps only its nearest."""

import torch
from torch import Tensor

from tvdiff_pyg.sparse.blocks import row_blocks
from tvdiff_pyg.sparse.filters import filter_rows, to_signal
from tvdiff_pyg.sparse.matrix import SparseMatrix
from tvdiff_pyg.sparse.topk import largest


def nearest_items(graph: SparseMatrix, k: int, shrinkage: float = 0) -> tuple[Tensor, Tensor]:
    """Each item's ``k`` nearest, and their cosines ``shared users / (√(d_i d_j) + shrinkage)``.

    Both are ``[items, k]``, nearest first. A tie goes to the lower item number.
    """
    by_item = graph.t()
    shape = (graph.shape[1], min(k, graph.shape[1]))
    neighbors, similarity = graph.col.new_empty(shape), graph.value.new_empty(shape)
    norm = by_item.row_sums().clamp(min=1).sqrt()
    for rows, block in row_blocks(by_item):
        shared = (by_item @ to_signal(block)).t().contiguous()
        cosine = shared.div_(norm[rows].outer(norm).add_(shrinkage))
        cosine.diagonal(rows.start).zero_()
        neighbors[rows] = stable_top_k(cosine, shape[1])
        similarity[rows] = cosine.gather(1, neighbors[rows])
    return neighbors, similarity


def neighbor_graph(neighbors: Tensor, similarity: Tensor) -> SparseMatrix:
    """:func:`nearest_items` as an items x items matrix, with a row for each item's own."""
    item, place = similarity.nonzero().t()
    shape = (len(neighbors), len(neighbors))
    return SparseMatrix.from_entries(item, neighbors[item, place], shape, similarity[item, place])


def neighbor_scores(graph: SparseMatrix, history: SparseMatrix) -> Tensor:
    """For each item, the summed similarity of its neighbours that are in a history."""
    return filter_rows(lambda rows: graph @ to_signal(rows), history)


def stable_top_k(values: Tensor, k: int) -> Tensor:
    """The columns of each row's largest values, the lower first in a tie, with no full sort."""
    # The bits of a float that is not negative order as it does, which leaves room for the column.
    keys = values.view(torch.int32).long().bitwise_left_shift_(32)
    return largest(keys.sub_(torch.arange(values.size(1), device=values.device)), k)[1]
