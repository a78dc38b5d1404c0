"""Where a history and an item lie among the graph's broad communities."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, dots, embed
from tvdiff_pyg.ranking.neighbors import inverse_root
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal, z_scores

_MOST_RANK, _NODES_FOR_A_RANK = 128, 32
_POWER_ITERATIONS = 6


@dataclass(frozen=True)
class LowPass(Signal):
    """x D^−½ V Vᵀ D^½, with V the leading singular vectors of R̄, and a cosine of V's rows.

    Attributes:
        directions: V's rows, scaled to unit length.
        scales: For each item, its length in V times D^−½, and times D^½.
    """

    name = "low_pass"
    title = "Belongs to the same broad communities as the history"

    directions: Floats
    scales: Floats

    @classmethod
    def build(cls, past: Past) -> Self:
        from scipy.sparse import csr_array  # Only building an index needs these.
        from sklearn.utils.extmath import randomized_svd

        pairs, shape = past.latest_pairs, past.rows.shape
        weight = pairs.value[:, 0]
        degree = pairs.target_sums(weight)
        value = weight * inverse_root(pairs.row_sums(weight)[pairs.source] * degree[pairs.target])
        graph = csr_array((value, pairs.target, pairs.start), shape=shape)
        rank = min(min(shape) // _NODES_FOR_A_RANK + 1, _MOST_RANK)
        basis = randomized_svd(graph, rank, n_iter=_POWER_ITERATIONS, random_state=0)[2].T
        length = np.linalg.norm(basis, axis=1) * (degree > 0)
        directions = np.ascontiguousarray(basis * inverse_root(length**2)[:, None], np.float32)
        scales = np.stack([length * inverse_root(degree), length * np.sqrt(degree)], 1)
        return cls(directions, scales)

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        seeds, table = query.seeds, self.directions
        spectrum = embed(seeds.with_value(seeds.value * self.scales[seeds.target, :1]), table)
        centre = embed(seeds, table)
        centre *= inverse_root((centre**2).sum(1, keepdims=True))
        filtered = dots(spectrum, table, items) * self.scales[items, 1]
        both = np.stack([filtered, dots(centre, table, items)], 1)
        yield Columns(("filtered_z", "cosine_z"), z_scores(both, items))
        yield Columns(("filtered", "cosine"), both / (1 + np.abs(both)))
