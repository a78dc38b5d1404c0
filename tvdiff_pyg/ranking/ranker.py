"""A small network that weighs the signals' columns. :mod:`learning` trains it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.ranking import kernels
from tvdiff_pyg.ranking.index import Description
from tvdiff_pyg.ranking.links import Floats

HEADS = 4
_Layer = tuple[Floats, Floats, Floats]


class Network(NamedTuple):
    """Four heads, each a linear term plus one hidden layer, whose mean is the score.

    Each head learns from three quarters of the users. Their mean is steadier than one head, and
    every user has a head that never saw them, which gives an honest validation figure.

    Attributes:
        mean: What is taken from each column, before that is divided by its ``scale``.
        hidden: ``[heads, units, columns]``. ``bias`` and ``output`` are ``[heads, units]``.
        linear: ``[heads, columns]``.
    """

    mean: Floats
    scale: Floats
    hidden: Floats
    bias: Floats
    output: Floats
    linear: Floats

    def folded(self, places: list[int], width: int) -> _Layer:
        """One plain layer on the raw columns at ``places``, as hardswish(x) − hardswish(−x) = x."""
        linear, zero = self.linear[:, None], np.zeros((HEADS, 2), np.float32)
        own = (
            np.concatenate([self.hidden, linear, -linear], 1).reshape(-1, len(places)) / self.scale
        )
        weight = np.zeros((len(own), width), np.float32)
        weight[:, places] = own
        bias = np.concatenate([self.bias, zero], 1).ravel() - own @ self.mean
        output = np.concatenate([self.output, zero + np.array([1, -1], np.float32)], 1)
        return weight, bias.reshape(len(weight)), output.reshape(len(weight))


@dataclass(frozen=True)
class Ranker:
    """One set of columns, with weights for each of two questions.

    Attributes:
        names: The columns that it reads. It ignores any other, so a new signal leaves it whole.
        networks: For a user's next items, and for the rest of an open order. With shared weights,
            the first would lose 2% of its NDCG to the second.
    """

    names: list[str]
    networks: tuple[Network, Network]
    _folded: dict[tuple[str, ...], list[_Layer]] = field(default_factory=dict, init=False)

    @classmethod
    def from_arrays(cls, names: list[str], arrays: Mapping[str, Floats]) -> Self:
        first, second = (Network(*(arrays[f][at] for f in Network._fields)) for at in (0, 1))
        return cls(names, (first, second))

    def arrays(self) -> dict[str, Floats]:
        return dict(
            zip(Network._fields, map(np.stack, zip(*self.networks, strict=True)), strict=True)
        )

    def __call__(self, description: Description) -> Floats:
        """``[rows, heads, candidates]`` scores."""
        names, values = tuple(description.names), description.values
        if names not in self._folded:
            if missing := sorted({*self.names} - {*names}):
                raise RunError(f"The ranker reads {missing[0]}, which its index does not have.")
            places = [names.index(name) for name in self.names]
            self._folded[names] = [each.folded(places, values.shape[1]) for each in self.networks]
        layers = self._folded[names]
        scores = np.zeros((len(values), HEADS, values.shape[2]), np.float32)
        for row, is_open in enumerate(description.is_open.tolist()):
            weight, bias, output = layers[is_open]
            kernels.perceptron(values[row], weight, bias, output, scores[row])
        return scores
