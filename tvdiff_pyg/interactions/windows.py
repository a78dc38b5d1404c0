"""Cutting rows into a past, and what came next."""

from typing import NamedTuple

import torch
from torch import Tensor

from tvdiff_pyg.interactions.log import Interactions
from tvdiff_pyg.sparse.matrix import SparseMatrix


class Window(NamedTuple):
    """A past, and the pairs that a model of it should have predicted."""

    past: Interactions
    future: SparseMatrix

    @classmethod
    def of(cls, past: Interactions, later: Interactions) -> "Window":
        """Without repeats, a pair that the past already holds is nothing to predict."""
        if not past.repeats:
            later = later[~past.history.contains(later.user, later.item)]
        return cls(past, later.history)


def latest_by_time(rows: Interactions, count: int) -> Tensor:
    """A mask of the rows from one moment on: the one that leaves nearest to ``count`` to predict.

    It is empty if all rows have one time.
    """
    assert rows.time is not None
    moments, counts = torch.unique(rows.time[_predictable(rows)], return_counts=True)
    if len(moments) < 2:
        return torch.zeros_like(rows.time, dtype=torch.bool)
    later = counts.sum() - counts[:-1].cumsum(0)
    return rows.time >= moments[1 + (later - count).abs().argmin()]


def latest_of_each_user(rows: Interactions, share: float = 0) -> Tensor:
    """A mask of each user's last row, or of a ``share`` of their rows, but never of them all."""
    degree = torch.bincount(rows.user, minlength=rows.shape[0])
    wanted = (degree * share).round().clamp(min=1).minimum(degree - 1)
    return rows.steps_back < wanted[rows.user]


def _predictable(rows: Interactions) -> Tensor:
    """The rows that could be a hit: with no repeats, only the first of each pair."""
    places = torch.arange(len(rows), device=rows.device)
    if rows.repeats:
        return places
    keys, pair = torch.unique(rows.user * rows.shape[1] + rows.item, return_inverse=True)
    return torch.full_like(keys, len(rows)).scatter_reduce(0, pair, places, "amin")
