"""Scoring users and items whose numbers lie beyond those that a model was built with."""

import torch
from torch import Tensor
from torch.nn import functional

from tvdiff_pyg.interactions import History
from tvdiff_pyg.models.base import InnerProductScorer, Scorer
from tvdiff_pyg.sparse import SparseMatrix


def padded(scorer: Scorer, own: tuple[int, int], whole: tuple[int, int]) -> Scorer:
    """A scorer of the first ``own`` users and items, as one of all ``whole``.

    A later item is ignored in a history. It ranks last, or has a vector of zeros.
    """
    if own == whole:
        return scorer
    if isinstance(scorer, InnerProductScorer):
        return _padded_vectors(scorer, own, whole)

    def score(history: SparseMatrix, users: Tensor | None) -> Tensor:
        scores = scorer(*_within(own, history, users))
        least = scores.amin(1, keepdim=True)
        below = least - least.abs().clamp(min=1) / 1000
        return torch.cat([scores, below.expand(-1, whole[1] - own[1])], dim=1)

    return score


def _padded_vectors(
    vectors: InnerProductScorer, own: tuple[int, int], whole: tuple[int, int]
) -> InnerProductScorer:
    items = functional.pad(vectors.items, (0, 0, 0, whole[1] - own[1]))
    return InnerProductScorer(lambda *rows: vectors.encode(*_within(own, *rows)), items)


def _within(
    own: tuple[int, int], history: SparseMatrix, users: Tensor | None
) -> tuple[History, Tensor | None]:
    # A model with a row for each user knows nothing of a later one, so any row will do.
    users = None if users is None else users.clamp(max=own[0] - 1)
    return History.of(history).first_items(own[1]), users
