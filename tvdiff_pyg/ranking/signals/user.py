"""What kind of user this is, so that the ranker can weigh the other signals to suit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal
from tvdiff_pyg.ranking.signals.trend import LEAST_AGE


@dataclass(frozen=True)
class User(Signal):
    """The history's length, whether it is empty, how popular its items are, and its age."""

    name = "user"
    title = "The kind of user"

    popularity: Floats

    @classmethod
    def suits(cls, past: Past) -> bool:
        return True

    @classmethod
    def build(cls, past: Past) -> Self:
        return cls(np.log1p(past.degree))

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        latest, degree = query.latest, query.latest.degree
        taste = query.seeds.row_sums(self.popularity[latest.item]) / np.maximum(degree, 1)
        columns = {"length": np.log1p(degree), "is_new": degree == 0, "taste": taste}
        if query.facts.timed:
            idle = np.ones(query.num_rows, np.float32)
            np.minimum.at(idle, latest.row, query.facts.age(latest.time))
            columns["idle"] = np.log(idle + LEAST_AGE)
        yield Columns([*columns], np.array([*columns.values()]).T[:, :, None])
