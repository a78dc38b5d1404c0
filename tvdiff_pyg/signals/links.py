"""Sparse links between items, followed from a history to its candidates."""

from typing import NamedTuple

import torch
from torch import Tensor

from tvdiff_pyg.signals.candidates import Candidates
from tvdiff_pyg.sparse.matrix import SparseMatrix


class Paths(NamedTuple):
    """Every link that leads from an entry of a history to one of that row's candidates."""

    entry: Tensor
    slot: Tensor
    """The candidate's place in the flattened ``[rows, candidates]``."""
    strength: Tensor
    """``[kinds, paths]``"""


class Links:
    """Several kinds of links in one matrix, so that a single walk serves them all.

    Args:
        num_items: The size of the catalogue.
        kinds: Each kind's sources, targets and strengths. The strengths of repeats are added.
    """

    def __init__(self, num_items: int, *kinds: tuple[Tensor, Tensor, Tensor]) -> None:
        keys = [source * num_items + target for source, target, _ in kinds]
        distinct, link = torch.cat(keys).unique(return_inverse=True)
        links_by_kind = link.split([len(own) for own in keys])
        self._strength = torch.zeros(len(kinds), len(distinct), device=link.device)
        for total, own, (*_, strength) in zip(self._strength, links_by_kind, kinds, strict=True):
            total.index_add_(0, own, strength)
        self._numbered = SparseMatrix.from_entries(
            distinct // num_items,
            distinct % num_items,
            (num_items, num_items),
            torch.arange(len(distinct), device=link.device, dtype=torch.int32),
        )

    def follow(self, history: SparseMatrix, candidates: Candidates) -> Paths:
        reached = self._numbered.select(history.col)
        slot = candidates.slots(history.row[reached.row], reached.col)
        found = (slot >= 0).nonzero().squeeze(1)
        return Paths(reached.row[found], slot[found], self._strength[:, reached.value[found]])
