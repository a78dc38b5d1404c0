"""Scores that are at hand for every item."""

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.options import option

LEADING = 128


class DenseScores:
    """The ``Scores`` of a ``[rows, items]`` array."""

    def __init__(self, scores: NDArray[np.floating]) -> None:
        self._scores = scores
        self._leading = [best_first(row, LEADING) for row in scores]

    def leading(self, row: int) -> tuple[NDArray[np.integer], NDArray[np.floating]]:
        return self._leading[row], self._scores[row, self._leading[row]]

    def of(self, row: int, items: NDArray[np.integer]) -> NDArray[np.floating]:
        scores: NDArray[np.floating] = self._scores[row, items]
        return scores


def best_first(values: NDArray[np.floating], most: int) -> NDArray[np.intp]:
    """The places of the largest values. A tie goes to the lower place."""
    if len(values) <= most:
        return np.argsort(-values, kind="stable")
    places = np.flatnonzero(values >= np.partition(values, -most)[-most])
    return places[np.argsort(-values[places], kind="stable")[:most]]


def finite(values: NDArray[np.floating]) -> NDArray[np.floating]:
    """Minus infinity may stay: it is how a model says that an item is never to be listed."""
    if not (values < np.inf).all():
        raise TrainingError(
            "The model's scores are not finite, so they cannot be ranked. It has diverged: "
            f"train it again with a lower {option('learning_rate')}."
        )
    return values
