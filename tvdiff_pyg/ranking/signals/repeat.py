"""What this user has had before."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, Links, best, values_at
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal

_PRIOR_USERS = 5


@dataclass(frozen=True)
class Repeat(Signal):
    """How often and how lately the user had the item, and what share of its users come back."""

    name = "repeat"
    title = "The user has had it before"

    return_rate: Floats

    @classmethod
    def suits(cls, past: Past) -> bool:
        return past.facts.repeats or past.facts.has_orders

    @classmethod
    def build(cls, past: Past) -> Self:
        again = past.pairs.target_sums(past.histories.times_had > 1)
        users = past.pairs.target_sums(np.ones_like(past.votes))
        prior = _PRIOR_USERS * again.sum() / max(users.sum(), 1)
        return cls((again + prior) / (users + _PRIOR_USERS))

    def offers(self, query: Query) -> list[Items]:
        own = query.own
        habit = query.links(own).with_value(own.times_had + 1 / (1 + own.steps_back))
        return [best(Links.identity(query.num_rows), habit, query.count, query.barred)[0]]

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        own = query.own
        count, most = own.times_had, np.ones(query.num_rows, np.float32)
        np.maximum.at(most, own.row, count)
        values = np.column_stack(
            [own.weight, np.log(count), count / most[own.row], query.fading(own)]
        )
        names = ("weight", "times", "share_of_most", *(f"had_{fade}" for fade in query.fades))
        yield Columns(names, values_at(query.links(own).with_value(values), items))
        yield Columns(("return_rate",), self.return_rate[items][:, None])
        yield Columns(("most_times",), np.log(most)[:, None, None])
