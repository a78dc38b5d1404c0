"""A training step, sized to a GPU's free memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tvdiff_pyg.models import Stage
from tvdiff_pyg.models.base import RowReduction
from tvdiff_pyg.runs import Note

# Beyond this many, it is the weights that do not fit and not the batch.
_MOST_PARTS = 64


def add_gradient(stage: Stage, rows: Tensor, weight: float) -> dict[str, Tensor]:
    """Add the gradient of a part of a batch. Returns that part of the loss terms."""
    terms = {name: weight * term for name, term in stage.loss(rows).items()}
    terms["loss"].backward()
    return {name: term.detach() for name, term in terms.items()}


@dataclass
class BatchSplitter:
    """Sums a batch's gradient over as few parts as fit, so that the batch size keeps its meaning.

    Attributes:
        reduction: The model's ``row_reduction``. With None a batch cannot be split.
        parts: Doubled whenever the GPU runs out of memory.
    """

    reduction: RowReduction
    emit: Callable[[Note], None]
    parts: int = 1

    def step(self, stage: Stage, batch: Any) -> Mapping[str, Tensor]:
        """One update of the weights. Returns the batch's loss terms."""
        while True:
            try:
                terms = self._backward(stage, batch)
            except torch.OutOfMemoryError:
                if self.reduction is None or self.parts >= min(len(batch), _MOST_PARTS):
                    raise
                stage.optimizer.zero_grad()
                self.parts *= 2
                self.emit(Note(message=f"Short of GPU memory: a batch takes {self.parts} parts"))
            else:
                stage.update()
                return terms

    def _backward(self, stage: Stage, batch: Any) -> Mapping[str, Tensor]:
        if self.parts == 1:
            terms = stage.loss(batch)
            terms["loss"].backward()
            return terms
        totals: dict[str, Tensor] = {}
        for rows in batch.chunk(self.parts):
            weight = len(rows) / len(batch) if self.reduction == "mean" else 1
            terms = add_gradient(stage, rows, weight)
            totals = {name: term + totals.get(name, 0) for name, term in terms.items()}
        return totals
