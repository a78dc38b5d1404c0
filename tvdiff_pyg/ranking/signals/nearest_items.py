"""The few items that are most like those of a history, and walks among such items."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, Links, best, follow, walk
from tvdiff_pyg.ranking.neighbors import Neighbors, inverse_root
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal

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
        near = _within(past.neighbors, _NEAR)
        return cls(_within(past.neighbors, _NEAREST), near.with_value(near.value[:, 0]))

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


def _within(neighbors: Neighbors, count: int) -> Links:
    links, _, rank, rank_back, _ = neighbors
    there, back = rank <= count, (rank_back > 0) & (rank_back <= count)
    kept = (there | back) & (links.value[:, 0] > 0)
    links = links.keep(kept)
    cosines = links.value * np.stack([there[kept], back[kept]], 1)
    weight = (cosines**2).sum(1)
    scale = inverse_root(links.row_sums(weight))
    step = weight * scale[links.source] * scale[links.target]
    return links.with_value(np.column_stack([step, cosines]))
