"""One link from a history, to the items that share its users."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, Links, best, follow, walk
from tvdiff_pyg.ranking.neighbors import DEGREE_POWER, VALUES
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal

# Taking this much of P² from P damps the smoothest part, which is little more than popularity.
_SHARPENING = 0.7


@dataclass(frozen=True)
class ItemGraph(Signal):
    """Sums and maxima over each item's strongest links. Its fields are those of ``Neighbors``."""

    name = "item_graph"
    title = "Shares users with the history"

    links: Links
    degree: Floats

    @classmethod
    def build(cls, past: Past) -> Self:
        return cls(*past.neighbors)

    def offers(self, query: Query) -> list[Items]:
        seeds = [query.seeds, query.recent] if query.facts.ordered else [query.seeds]
        return [best(each, self.links, query.count, query.barred)[0] for each in seeds]

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        sums, most = follow(query.faded, self.links, items)
        yield Columns(VALUES, sums[:, 0], are_amounts=True)
        yield Columns([f"most_{name}" for name in VALUES], most, are_amounts=True)
        for at, name in enumerate(VALUES[:2] if len(query.fades) > 1 else ()):
            names = [f"{name}_{fade}" for fade in query.fades[1:]]
            yield Columns(names, sums[:, 1:, at], are_amounts=True)

    def scores(self, query: Query, items: Items) -> Floats:
        return follow(query.seeds, self.links, items)[0][:, 0, 0]

    def filtered(self, query: Query, items: Items, power: float) -> Floats:
        """x D^−power (P − 0.7 P²) D^power. The second hop stays among the history and the items."""
        seeds, shift = query.seeds, DEGREE_POWER - power
        seeds = seeds.with_value(seeds.value[:, 0] * self._lift(seeds.target, shift))
        once, twice = walk(seeds, self.links, items, hops=2).transpose(1, 0, 2)
        filtered: Floats = (once - _SHARPENING * twice) * self._lift(items, -shift)
        return filtered

    def _lift(self, items: Items, power: float) -> Floats:
        degree = self.degree[items]
        return np.where(degree > 0, degree, 1) ** np.float32(power)
