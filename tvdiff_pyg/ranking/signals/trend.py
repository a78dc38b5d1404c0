"""What everyone has had, and how lately."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items
from tvdiff_pyg.ranking.past import Past, decay
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal

LEAST_AGE = 0.003
"""Added to an age, which is a share of the data's span, before its log is taken."""
_SHARES_OF_SPAN = (0.005, 0.02, 0.08, 0.3)
_NAMES = ("users", "share", *(f"share_within_{share}" for share in _SHARES_OF_SPAN), "age")
_LEAST_SHARE = 1e-5
_LEADERS = 1000


@dataclass(frozen=True)
class Trend(Signal):
    """An item's users and, with order, its share of them at four speeds of fading, and its age.

    Attributes:
        shares: One number for each item, for a user of whom nothing is known.
        leaders: The items with the largest shares, which fill up any row's candidates.
            Under the item split they are all the items that have no pair.
    """

    name = "trend"
    title = "Is popular"

    shares: Floats
    leaders: Items
    table: Floats

    @classmethod
    def suits(cls, past: Past) -> bool:
        return True

    @classmethod
    def build(cls, past: Past) -> Self:
        counts, columns = [past.degree], [np.log1p(past.degree.clip(min=past.least_degree))]
        if past.facts.ordered:
            counts += [
                past.pairs.target_sums(past.votes * decay(past.age, s)) for s in _SHARES_OF_SPAN
            ]
        shares = np.stack([count / (count.sum() or 1) for count in counts])
        if past.facts.ordered:
            columns += [*np.log(shares + _LEAST_SHARE)]
        if past.rows.timestamp is not None:
            age = np.zeros_like(past.degree)
            np.maximum.at(age, past.rows.item, past.facts.age(past.rows.timestamp))
            columns.append(np.log(age.clip(max=1) + LEAST_AGE))
        overall = shares[-len(_SHARES_OF_SPAN) :].mean(0)
        leaders = (-overall).argsort(kind="stable")[:_LEADERS]
        if past.facts.cold_start:
            leaders = np.flatnonzero(past.degree == 0)
        return cls(overall, leaders.astype(np.int32), np.stack(columns, 1))

    def offers(self, query: Query) -> list[Items]:
        """With neither times nor orders, popular items are found by the other signals too."""
        return (
            [self.leaders[None, : query.count]]
            if query.facts.timed or query.facts.has_orders
            else []
        )

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        yield Columns(_NAMES[: self.table.shape[1]], self.table[items].transpose(0, 2, 1))
