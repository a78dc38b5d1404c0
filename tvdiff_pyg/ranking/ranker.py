"""A small network that weighs the signals' columns. :mod:`learning` trains it."""

from dataclasses import dataclass, field

import numpy as np

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.ranking import kernels
from tvdiff_pyg.ranking.index import Description
from tvdiff_pyg.ranking.links import Floats

HEADS = 4


@dataclass(frozen=True)
class Ranker:
    """Four heads, each a linear term plus one hidden layer, whose mean is the score.

    Each head learns from three quarters of the users. Their mean is steadier than one network, and
    every user has a head that never saw them, which gives an honest validation figure.

    Attributes:
        names: The columns that it reads. It ignores any other, so a new signal leaves it whole.
        mean: What is taken from each column, before that is divided by its ``scale``.
        hidden: ``[heads, units, columns]``. ``bias`` and ``output`` are ``[heads, units]``.
        linear: ``[heads, columns]``.
    """

    names: list[str]
    mean: Floats
    scale: Floats
    hidden: Floats
    bias: Floats
    output: Floats
    linear: Floats
    _folded: dict[tuple[str, ...], tuple[Floats, ...]] = field(default_factory=dict, init=False)

    def __call__(self, description: Description) -> Floats:
        """``[rows, heads, candidates]`` scores."""
        names, values = tuple(description.names), description.values
        if names not in self._folded:
            self._folded[names] = self._fold(names, values.shape[1])
        scores = np.zeros((len(values), HEADS, values.shape[2]), np.float32)
        kernels.perceptron(values, *self._folded[names], scores)
        return scores

    def arrays(self) -> dict[str, Floats]:
        names = ("mean", "scale", "hidden", "bias", "output", "linear")
        return {name: getattr(self, name) for name in names}

    def _fold(self, names: tuple[str, ...], width: int) -> tuple[Floats, ...]:
        """One plain layer on the raw columns, since hardswish(x) − hardswish(−x) = x."""
        if missing := sorted({*self.names} - {*names}):
            raise RunError(f"The ranker reads {missing[0]}, which its index does not have.")
        linear, zero = self.linear[:, None], np.zeros((HEADS, 2), np.float32)
        own = np.concatenate([self.hidden, linear, -linear], 1).reshape(-1, len(self.names))
        own /= self.scale
        weight = np.zeros((len(own), width), np.float32)
        weight[:, [names.index(name) for name in self.names]] = own
        bias = np.concatenate([self.bias, zero], 1).ravel() - own @ self.mean
        output = np.concatenate([self.output, zero + np.float32([1, -1])], 1).ravel()
        return weight, bias, output.reshape(len(weight))
