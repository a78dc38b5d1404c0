"""Item graphs as the denoiser's skip branches.

The denoiser's scores have the rank of its width, and miss what holds for only a few items. A
filter on the item graph has full rank and no weights, so the two make different errors.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from tvdiff_pyg.models.base import BlendedScorer, InnerProductScorer, Scorer
from tvdiff_pyg.sparse.filters import filter_rows, item_product, to_signal
from tvdiff_pyg.sparse.matrix import SparseMatrix, degree_power
from tvdiff_pyg.sparse.topk import largest

# Taking this much of P² from P damps the smoothest part, which the denoiser already covers.
_SHARPENING = 0.7
_SPREAD_ITEMS = 100


class Branch(NamedTuple):
    """Scores that are blended into those before them, by the ``weight`` that ``setting`` gave."""

    title: str
    setting: str
    weight: float
    score: Callable[[SparseMatrix], Tensor]


def blended(vectors: InnerProductScorer, branches: Sequence[Branch]) -> Scorer:
    """The denoiser's scorer, with each branch blended into it in turn."""
    if not branches:
        return vectors

    def score(history: SparseMatrix, users: Tensor | None) -> Tensor:
        scores = vectors(history, users)
        for branch in branches:
            scores = blend(scores, branch.score(history), branch.weight, history)
        return scores

    return BlendedScorer(score, vectors, _describe(branches))


def _describe(branches: Sequence[Branch]) -> str:
    """What the denoiser's vectors lack."""
    share = 1 - math.prod(1 - branch.weight for branch in branches)
    titles = " and ".join(branch.title for branch in branches)
    settings = " and ".join(f"{branch.setting}=0" for branch in branches)
    return (
        f"{titles}: {share:.0%} of each score. Train with {settings} for vectors that give the "
        "whole score"
    )


def filter_scores(
    normalized_graph: SparseMatrix, item_degree: Tensor, power: float, history: SparseMatrix
) -> Tensor:
    """``x D^-power (P − 0.7 P²) D^power`` with ``P = R̄ᵀR̄``, in four sparse products."""

    def filtered(rows: SparseMatrix) -> Tensor:
        once = item_product(normalized_graph, to_signal(rows))
        return once.sub_(item_product(normalized_graph, once), alpha=_SHARPENING)

    weighted = history.value * degree_power(item_degree, -power)[history.col]
    scores = filter_rows(filtered, history.with_value(weighted))
    return scores.mul_(degree_power(item_degree, power))


def blend(scores: Tensor, skip: Tensor, weight: float, history: SparseMatrix) -> Tensor:
    """Mix ``skip`` into ``scores``, in place, once its rows are scaled to the same spread."""
    own, other = _spread(scores, history), _spread(skip, history)
    scale = torch.where((own > 0) & (other > 0), own / other, 1)
    return scores.mul_(1 - weight).addcmul_(skip, scale, value=weight)


def _spread(scores: Tensor, history: SparseMatrix) -> Tensor:
    """The standard deviation of each row's best unseen scores, where its ranking is decided."""
    seen = scores[history.row, history.col]
    scores[history.row, history.col] = -torch.inf
    best = largest(scores, min(_SPREAD_ITEMS, scores.size(1)))[0]
    scores[history.row, history.col] = seen
    best = best.masked_fill(best.isneginf(), torch.nan)
    return (best - best.nanmean(1, keepdim=True)).square().nanmean(1, keepdim=True).sqrt()
