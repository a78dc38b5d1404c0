"""The few items that are most like those of a history, and walks among such items."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, Links, best, follow, walk
from tvdiff_pyg.ranking.neighbors import RANK_OFFSET, inverse_root
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal
from tvdiff_pyg.ranking.stacking import stacked, stacked_links

_NEAREST, _NEAR = 5, 30
_NEAREST_HOPS, _NEAR_HOPS = (1, 2, 3, 6), (1, 2, 4)


@dataclass(frozen=True)
class NearestItems(Signal):
    """Cosines to and from each item's five nearest, and walks on its five and its thirty nearest.

    A walk visits only the history and the candidates.

    Attributes:
        nearest: Its values are a step of the walk, the cosine if the target is among the source's
            nearest, and the cosine if the source is among the target's.
    """

    name = "nearest_items"
    title = "Is among the nearest to items of the history"

    nearest: Links
    near: Links

    @classmethod
    def build(cls, past: Past) -> Self:
        links = past.neighbors.links
        return cls(_within(links, _NEAREST, columns=3), _within(links, _NEAR, columns=1))

    def offers(self, query: Query) -> list[Items]:
        return [best(query.seeds, self.nearest, query.count, query.barred)[0]]

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        sums, _ = follow(query.seeds, self.nearest, items)
        yield Columns(("cosine", "cosine_back"), sums[:, 0, 1:], are_amounts=True)
        for name, hops in (("nearest", _NEAREST_HOPS), ("near", _NEAR_HOPS)):
            reach = walk(query.seeds, getattr(self, name), items, hops[-1])
            names = [f"{name}_hop_{hop}" for hop in hops]
            yield Columns(names, reach[:, [hop - 1 for hop in hops]], are_amounts=True)

    def votes(self, query: Query, items: Items) -> Floats:
        """Each item's cosines to those of its five nearest that are in the history."""
        return follow(query.seeds, self.nearest, items)[0][:, 0, 2]


def _within(neighbors: Links, count: int, columns: int) -> Links:
    """The links to and from each item's nearest, with the first of the values of ``nearest``."""
    size, least = neighbors.num_rows, 1 / (count + RANK_OFFSET + 0.5)

    def squared_cosines(span: slice) -> Links:
        links = neighbors.rows(span)
        links = links.keep((links.value[:, 2] > least) | (links.value[:, 3] > least))
        return links.with_value(links.value[:, 1:2] * (links.value[:, 2:] > least))

    def scales(span: slice) -> list[Floats]:
        links = close.rows(span)
        return [inverse_root(links.row_sums(np.add(*links.value.T)))]

    def values(span: slice) -> list[Floats]:
        links = close.rows(span)
        step = np.add(*links.value.T) * scale[span].repeat(links.degree) * scale[links.target]
        return [np.column_stack([step, np.sqrt(links.value[:, : columns - 1])])]

    close = stacked_links(squared_cosines, (size, size), "Finding the nearest items")
    (scale,) = stacked(scales, size)
    return close.with_value(stacked(values, size)[0])
