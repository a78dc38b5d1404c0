"""How an item figures in this customer's orders, and whether it is due again."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, values_at
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal
from tvdiff_pyg.ranking.signals.trend import LEAST_AGE

_PRIOR_GAPS = 3


@dataclass(frozen=True)
class Habit(Signal):
    """The share of the customer's orders that held the item, and how lately.

    With times, also the gap since then, beside this customer's and everyone's usual gap for it.

    Attributes:
        usual_gap: For each item, the mean log of its customers' gaps, as shares of the data's span.
        reorder_rate: For each item, the share of its customers' later orders that held it again.
    """

    name = "habit"
    title = "Is a habit of the customer's"

    usual_gap: Floats
    reorder_rate: Floats

    @classmethod
    def suits(cls, past: Past) -> bool:
        return past.facts.has_orders and bool((past.histories.habits[:, 0] > 1).any())

    @classmethod
    def build(cls, past: Past) -> Self:
        _, held, since, _, _, gap = past.histories.habits.T
        gaps = np.log(gap / past.facts.span + LEAST_AGE)
        return cls(
            _mean(past, gaps * (held > 1), held > 1), _mean(past, held - 1, held - 1 + since)
        )

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        own = query.own
        orders, held, since, few, many, gap = own.habits.T
        had = held > 0
        columns = {
            "share": held / (orders + 1),
            "orders": np.log1p(held),
            "in_last": had / (1 + since),
            "in_last_few": few,
            "in_last_many": np.log1p(many),
        }
        if query.facts.timed:
            waited = np.log(query.facts.age(own.time) + LEAST_AGE)
            usual = np.log(gap / query.facts.span + LEAST_AGE)
            columns["due"] = (waited - usual) * (held > 1)
            columns["due_for_most"] = (waited - self.usual_gap[own.item]) * had
        habits = query.links(own).with_value(np.stack([*columns.values()], 1))
        yield Columns([*columns], values_at(habits, items))
        made = np.zeros(query.num_rows, np.float32)
        np.maximum.at(made, own.row, orders)
        size = np.log1p(habits.row_sums(held) / np.maximum(made, 1))
        yield Columns(("orders_made", "usual_size"), np.stack([np.log1p(made), size], 1)[..., None])
        yield Columns(("reorder_rate",), np.log(self.reorder_rate[items] + 1e-3)[:, None])


def _mean(past: Past, values: Floats, counts: Floats) -> Floats:
    """Each item's, drawn toward that of all items."""
    total, count = past.pairs.target_sums(values), past.pairs.target_sums(counts)
    mean: Floats = (total + _PRIOR_GAPS * total.sum() / max(count.sum(), 1)) / (count + _PRIOR_GAPS)
    return mean
