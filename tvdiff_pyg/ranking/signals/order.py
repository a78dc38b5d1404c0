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
from tvdiff_pyg.ranking.stacking import range_rows, stacked_links, stacked_transpose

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
        size = past.facts.num_items
        onward, backward = _transitions(past)
        items = strongest_both_ways(Links.identity(size), onward, "items that follow each other")

        def describe(span: slice) -> Links:
            ways = [values_at(way.rows(span), items[span])[:, 0] for way in (onward, backward)]
            return Links.of_items(items[span], np.stack(ways, 2), size)

        return cls(stacked_links(describe, (size, size), "Weighing the transitions"))

    def offers(self, query: Query) -> list[Items]:
        seeds = query.recent.first(_LATEST_ITEMS)
        return [best(seeds, self.links, query.count, query.barred)[0]]

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        seeds = query.faded.first(_LATEST_ITEMS)
        sums, _ = follow(seeds.with_value(seeds.value[:, 1:4]), self.links, items)
        names = [f"{way}_{fade}" for fade in query.fades[1:4] for way in ("follows", "precedes")]
        yield Columns(names, sums.reshape(len(items), len(names), items.shape[1]), are_amounts=True)


def _transitions(past: Past) -> tuple[Links, Links]:
    """From each item to those after it, and to those before it."""
    size, by_user = past.facts.num_items, past.rows.user.argsort(kind="stable")
    user, item = past.rows.user[by_user], past.rows.item[by_user]
    scale = inverse_root(np.bincount(item, minlength=size).astype(np.float32))

    def from_items(span: slice) -> Links:
        here = np.flatnonzero((item >= span.start) & (item < span.stop))[:, None]
        there = here + np.arange(1, _LONGEST_GAP + 1)
        row, gap = np.nonzero((there < len(user)) & (user.take(there, mode="clip") == user[here]))
        first, then = item[here[row, 0]], item[there[row, gap]]
        strength = scale[first] * scale[then] / (gap + 1)
        return Links.of_entries(first - span.start, then, strength, (span.stop - span.start, size))

    block_rows, task = range_rows(size, _LONGEST_GAP * len(item)), "Counting the transitions"
    onward = stacked_links(from_items, (size, size), task, block_rows)
    return onward, stacked_transpose(onward, task)
