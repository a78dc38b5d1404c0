"""What serving and evaluation ask of a model, so that no request need score every item."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions.histories import Histories


class Scores(Protocol):
    """A block of histories, scored. A score depends neither on the block nor on what is asked."""

    def leading(self, row: int) -> tuple[NDArray[np.integer], NDArray[np.floating]]:
        """A few hundred items at most and their scores, best first, the lower number on a tie.

        No other item outscores them, except one of the row's own history.
        """

    def of(self, row: int, items: NDArray[np.integer]) -> NDArray[np.floating]:
        """The scores of any items, at a cost that grows with their number."""


class Scoring(Protocol):
    """A trained model, as it is served. Several threads may call it at once."""

    @property
    def block_rows(self) -> int:
        """The most histories to score in one call."""

    def __call__(self, histories: Histories, users: NDArray[np.int64] | None = None) -> Scores:
        """``users`` are the rows' numbers in the run, and are None for new users."""
