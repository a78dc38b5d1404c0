"""What is bought with an item."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.model import Together
from tvdiff_pyg.serving.served import ServedRun


class CompanionScores:
    """The ``Scores`` of some items' companions. What shares no order is never listed."""

    def __init__(self, run: ServedRun, items: Sequence[int]) -> None:
        self._found, self._size = list(map(companions_of(run), items)), len(run.items.ids)

    def leading(self, row: int) -> tuple[NDArray[np.integer], NDArray[np.floating]]:
        return self._found[row][:2]

    def of(self, row: int, items: NDArray[np.integer]) -> NDArray[np.floating]:
        scores, (companions, cosines) = np.full(self._size, -np.inf), self.leading(row)
        scores[companions] = cosines
        return scores.take(items)


def shared_orders(run: ServedRun, item: int) -> dict[int, int]:
    """How many orders hold both the item and each of its companions."""
    companions, _, orders = companions_of(run)(item)
    return dict(zip(companions.tolist(), orders.tolist(), strict=True))


def companions_of(run: ServedRun) -> Together:
    if not run.model.has_orders:
        raise ServingError(
            "This run has no orders, so it cannot tell what is bought together. Train with "
            f"{option('order_col')}, or ask for similar items."
        )
    return run.model.together
