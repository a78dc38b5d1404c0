"""Cutting rows into a past, and what came next."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from tvdiff_pyg.interactions.log import Interactions
from tvdiff_pyg.sparse.matrix import SparseMatrix

_VALIDATION_SHARE = 0.1
_EARLIER_WINDOWS = 4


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


def validation_rows(rows: Interactions, seed: int, last_only: bool = False) -> Tensor:
    """A mask of about a tenth of the rows, cut as a test of such rows is.

    Args:
        rows: The rows before any test.
        seed: Seeds a cut that is random.
        last_only: Take only each user's last row.
    """
    generator = torch.Generator().manual_seed(seed)
    if rows.cold_start:
        items = rows.item.unique()
        hidden = torch.randperm(len(items), generator=generator)[: _a_tenth(len(items))]
        return torch.isin(rows.item, items[hidden])
    if rows.time is not None:
        return latest_by_time(rows, _a_tenth(len(_predictable(rows))))
    if rows.ordered:
        return latest_of_each_user(rows, 0 if last_only else _VALIDATION_SHARE)
    return _random_rows(rows.user, generator)


def earlier_windows(window: Window) -> Iterator[Window]:
    """With times, the few windows of about the same size that come before this one."""
    past = window.past
    for _ in range(0 if past.time is None else _EARLIER_WINDOWS):
        later = latest_by_time(past, window.future.nnz)
        if not later.any():
            return
        earlier = Window.of(past[~later], past[later])
        yield earlier
        past = earlier.past


def latest_by_time(rows: Interactions, count: int) -> Tensor:
    """A mask of the rows from one moment on: the one that leaves nearest to ``count`` to predict.

    It is empty if all rows have one time.
    """
    assert rows.time is not None
    moments, counts = torch.unique(rows.time[_predictable(rows)], return_counts=True)
    if len(moments) < 2:
        return torch.zeros_like(rows.time, dtype=torch.bool)
    later = counts.sum() - counts[:-1].cumsum(0)
    start: Tensor = moments[1 + (later - count).abs().argmin()]
    return rows.time >= start


def latest_of_each_user(rows: Interactions, share: float = 0) -> Tensor:
    """A mask of each user's last row, or of a ``share`` of their rows, but never of them all."""
    degree = torch.bincount(rows.user, minlength=rows.shape[0])
    wanted = (degree * share).round().clamp(min=1).minimum(degree - 1)
    return rows.steps_back < wanted[rows.user]


def _a_tenth(count: int) -> int:
    return round(_VALIDATION_SHARE * count)


def _random_rows(users: Tensor, generator: torch.Generator) -> Tensor:
    """A mask of random rows that leaves each user at least one."""
    order = torch.randperm(len(users), generator=generator)
    turn = torch.arange(len(users))
    last_turn = turn.new_zeros(int(users.max()) + 1).scatter_reduce(0, users[order], turn, "amax")
    spare = order[turn != last_turn[users[order]]]
    held = torch.zeros(len(users), dtype=torch.bool)
    held[spare[: _a_tenth(len(users))]] = True
    return held


def _predictable(rows: Interactions) -> Tensor:
    """The rows that could be a hit: with no repeats, only the first of each pair."""
    places = torch.arange(len(rows), device=rows.device)
    if rows.repeats:
        return places
    keys, pair = torch.unique(rows.user * rows.shape[1] + rows.item, return_inverse=True)
    return torch.full_like(keys, len(rows)).scatter_reduce(0, pair, places, "amin")
