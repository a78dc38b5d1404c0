"""Top-K lists, a block of users at a time."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.models.base import Model, Scorer
from tvdiff_pyg.models.memory import free_memory
from tvdiff_pyg.options import option
from tvdiff_pyg.progress import tracked
from tvdiff_pyg.ranking.links import Links, find
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.sparse.blocks import block_size, row_blocks, spans
from tvdiff_pyg.sparse.topk import largest

_CPU_BLOCK_CELLS = 2**25
_GPU_BLOCK_CELLS = 2**27
_MOST_BLOCK_ROWS = 2048
_BYTES_PER_CELL = 64  # Room for a graph filter's temporaries.
NO_ITEM = -1
_TASK = "Scoring the users"


class TopK(NamedTuple):
    """``[rows, k]`` items, best first, and their scores. A short list ends in ``NO_ITEM``."""

    items: Tensor
    scores: Tensor


def score_blocks(
    scorer: Scorer, histories: SparseMatrix, users: Tensor, block_rows: int | None = None
) -> Iterator[tuple[Tensor, SparseMatrix, Tensor]]:
    """Yield blocks of ``users``, with their histories and their unmasked scores."""
    size = block_rows or rows_per_block(histories)
    blocks = row_blocks(histories, users, size=size)
    for span, history in tracked(blocks, math.ceil(len(users) / size), _TASK):
        block = users[span]
        with torch.no_grad():
            scores = scorer(history, block.to(histories.device))
        yield block, history, scores


def rows_per_block(histories: SparseMatrix) -> int:
    """How many users to score at once: enough for a fast product, within the free memory."""
    device = histories.device
    cells = _GPU_BLOCK_CELLS if device.type == "cuda" else _CPU_BLOCK_CELLS
    cells = min(cells, free_memory(device) // _BYTES_PER_CELL)
    return min(block_size(histories, cells), _MOST_BLOCK_ROWS)


def rank_unseen(
    scorer: Scorer,
    histories: SparseMatrix,
    users: Tensor,
    k: int,
    block_rows: int | None = None,
    include_seen: bool = False,
) -> TopK:
    """The best ``k`` items outside each user's history or, with ``include_seen``, of all."""
    lists = [
        top_k(scores, k, exclude=None if include_seen else history)
        for _, history, scores in score_blocks(scorer, histories, users, block_rows)
    ]
    return TopK(*(torch.cat(column) for column in zip(*lists, strict=True)))


def shortlisted(
    pipeline: Pipeline,
    histories: Histories,
    users: NDArray[np.integer],
    k: int,
    hidden: Histories,
    allowed: NDArray[np.bool_] | None = None,
) -> NDArray[np.int64]:
    """Each row's best ``k`` of the ``allowed`` items that are on offer, but its ``hidden``."""
    allowed = np.ones(pipeline.index.facts.num_items, bool) if allowed is None else allowed
    lists = np.full((len(users), min(k, len(allowed))), NO_ITEM)
    blocks = spans(len(users), pipeline.block_rows)
    for span in tracked(blocks, len(blocks), _TASK):
        scores = pipeline(histories.span(span), users[span])
        own = Links.of(*hidden.span(span)[:3], len(allowed))
        kept = (scores.items >= 0) & allowed[scores.items] & (find(own, scores.items) < 0)
        place = kept.cumsum(1) - 1
        row, column = np.nonzero(kept & (place < k))
        lists[span.start + row, place[row, column]] = scores.items[row, column]
        for short in np.flatnonzero(place[:, -1] + 1 < lists.shape[1]).tolist():
            barred = pipeline.query(scores.histories.select([short])).barred
            seen = [*barred.target[: barred.start[1]], *hidden.items_of(span.start + short)]
            items = np.setdiff1d(np.flatnonzero(allowed), seen)
            best = items[(-scores.of(short, items)).argsort(kind="stable")[:k]]
            lists[span.start + short, : len(best)] = best
    return lists


def top_k(scores: Tensor, k: int, exclude: SparseMatrix | None = None) -> TopK:
    """Each row's best ``min(k, items)`` items. A tie goes to the lower item number.

    ``scores`` is overwritten. An item scored ``-inf`` or held by ``exclude`` is never listed.
    """
    if exclude is not None:
        scores[exclude.row, exclude.col] = -torch.inf
    k = min(k, scores.size(1))
    values, items = largest(scores, min(k + 1, scores.size(1)))
    # topk counts NaN as the largest value, so it shows among these.
    if bool((values.isnan() | values.isposinf()).any()):
        raise TrainingError(
            "The model's scores are not finite, so they cannot be ranked. It has diverged: "
            f"train it again with a lower {option('learning_rate')}."
        )
    if values.size(1) > k:
        tied = (values[:, k] == values[:, k - 1]).nonzero().squeeze(1)
        items = items[:, :k]
        if len(tied):
            items[tied] = _break_ties(scores[tied], values[tied, k - 1 : k], k)
    items = items.sort(dim=1).values
    values, order = scores.gather(1, items).sort(dim=1, descending=True, stable=True)
    return TopK(items.gather(1, order).masked_fill_(values.isneginf(), NO_ITEM), values)


def _break_ties(scores: Tensor, threshold: Tensor, k: int) -> Tensor:
    """The items above a row's k-th score, and the lowest-numbered of those at it."""
    width = scores.size(1)
    priority = torch.arange(width, 0, -1, dtype=torch.int32, device=scores.device)
    priority = (priority * (scores == threshold)).masked_fill_(scores > threshold, width + 1)
    return largest(priority, k)[1]


def make_scorer(model: Model[Any]) -> Scorer:
    """The model's scorer, with dropout and gradients off."""
    with torch.no_grad():
        return model.eval().scorer()


def with_popularity_fallback(scorer: Scorer, histories: SparseMatrix) -> Scorer:
    """Score an empty history as serving does an unknown user: by each item's number of users."""
    popularity = histories.column_sums()

    def score(history: SparseMatrix, users: Tensor | None) -> Tensor:
        scores = scorer(history, users)
        new = (history.layout.host_degree == 0).nonzero().squeeze(1)
        scores[new] = popularity.to(scores.dtype)
        return scores

    return score
