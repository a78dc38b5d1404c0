"""What tends to follow a history's latest items."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Items, Links, best, follow, values_at
from tvdiff_pyg.ranking.neighbors import inverse_root, strongest_both_ways
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal

_LONGEST_GAP = 5
_LATEST_ITEMS = 50


@dataclass(frozen=True)
class Order(Signal):
    """Transitions from and to the latest items.

    Each a → b of one user within five steps has a strength of 1 / (gap √(d_a d_b)).
    """

    name = "order"
    title = "Tends to follow the latest items"

    links: Links

    @classmethod
    def suits(cls, past: Past) -> bool:
        return past.facts.ordered and not past.facts.cold_start

    @classmethod
    def build(cls, past: Past) -> Self:
        size, by_user = past.facts.num_items, past.rows.user.argsort(kind="stable")
        user, item = past.rows.user[by_user], past.rows.item[by_user]
        starts = [np.flatnonzero(user[gap:] == user[:-gap]) for gap in range(1, _LONGEST_GAP + 1)]
        gap = np.repeat(np.arange(1, _LONGEST_GAP + 1), [len(each) for each in starts])
        start = np.concatenate(starts)
        first, then = item[start], item[start + gap]
        scale = inverse_root(np.bincount(item, minlength=size).astype(np.float32))
        onward = Links.of_entries(first, then, scale[first] * scale[then] / gap, (size, size))
        items = strongest_both_ways(Links.identity(size), onward)
        ways = [values_at(way, items)[:, 0] for way in (onward, onward.transposed())]
        return cls(Links.of_items(items, np.stack(ways, 2), size))

    def offers(self, query: Query) -> list[Items]:
        seeds = query.recent.first(_LATEST_ITEMS)
        return [best(seeds, self.links, query.count, query.barred)[0]]

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        seeds = query.faded.first(_LATEST_ITEMS)
        sums, _ = follow(seeds.with_value(seeds.value[:, 1:4]), self.links, items)
        names = [f"{way}_{fade}" for fade in query.fades[1:4] for way in ("follows", "precedes")]
        yield Columns(names, sums.reshape(len(items), len(names), items.shape[1]), are_amounts=True)
