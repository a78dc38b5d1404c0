"""What a signal is."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.ranking.links import Floats, Items
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query


class Columns(NamedTuple):
    """Named numbers, which broadcast to ``[rows, names, candidates]``.

    Attributes:
        are_amounts: Whether they are sums or maxima from 0 up, of any size. The ranker then reads
            each as its logarithm, and as the root of its share of the row's largest.
    """

    names: Sequence[str]
    values: NDArray[Any]
    are_amounts: bool = False

    @classmethod
    def of(cls, **named: NDArray[Any]) -> "Columns":
        """From arrays that broadcast to ``[rows, candidates]``."""
        return cls([*named], np.stack(np.broadcast_arrays(*named.values()), -2))


class Signal:
    """One part of the index: it may offer candidates, and it describes all of them.

    A subclass is a dataclass of arrays and links, which is how it is stored. It must answer from
    the neighbourhood of a history, at a cost that does not grow with the data.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    """What it says, as ``explain`` shows it."""

    @classmethod
    def suits(cls, past: Past) -> bool:
        """Whether the data has what this signal reads. Most read the candidates' own pairs."""
        return not past.facts.cold_start

    @classmethod
    def build(cls, past: Past) -> Self:
        """Compute the fields."""
        return cls()

    def offers(self, query: Query) -> list[Items]:
        """Lists of ``[rows, query.count]`` items, each with its best first."""
        return []

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        """The same names for any query. It is called after :meth:`offers`."""
        raise NotImplementedError

    def scores(self, query: Query, items: Items) -> Floats | None:
        """One number for any items, by which those that are no candidates can be put in order."""
        return None


def z_scores(values: Floats, items: Items) -> Floats:
    """For ``[rows, columns, candidates]``, z-scores within a row, with their tails drawn in."""
    valid = (items >= 0)[:, None].astype(np.float32)
    count = valid.sum(2, keepdims=True).clip(min=1)
    centred = (values - (values * valid).sum(2, keepdims=True) / count) * valid
    spread = np.sqrt((centred * centred).sum(2, keepdims=True) / count)
    # A spread that is only rounding error must not be blown up to 1.
    rounding = 1e-4 * np.abs(values * valid).max(2, keepdims=True) + 1e-30
    z: Floats = np.copysign(np.log(1 + np.abs(centred) / (spread + rounding)), centred)
    return z
