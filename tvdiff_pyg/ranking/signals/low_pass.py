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
from tvdiff_pyg.ranking.spectrum import right_singular_vectors
from tvdiff_pyg.ranking.stacking import stacked

_MOST_RANK, _NODES_FOR_A_RANK = 128, 32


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
        pairs, shape = past.latest_pairs, past.rows.shape
        weight = pairs.value[:, 0]
        degree = pairs.target_sums(weight)
        both = pairs.row_sums(weight).repeat(pairs.degree) * degree[pairs.target]
        rank = min(min(shape) // _NODES_FOR_A_RANK + 1, _MOST_RANK)
        rows_of_v = right_singular_vectors(pairs.with_value(weight * inverse_root(both)), rank)

        def block(span: slice) -> tuple[Floats, Floats]:
            basis = rows_of_v(span)
            length = np.linalg.norm(basis, axis=1)
            scales = [length * inverse_root(degree[span]), length * np.sqrt(degree[span])]
            return basis * inverse_root(length**2)[:, None], np.stack(scales, 1)

        return cls(*stacked(block, shape[1]))

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        seeds, table = query.seeds, self.directions
        spectrum = embed(seeds.with_value(seeds.value * self.scales[seeds.target, :1]), table)
        centre = embed(seeds, table)
        centre *= inverse_root((centre**2).sum(1, keepdims=True))
        filtered = dots(spectrum, table, items) * self.scales[items, 1]
        both = np.stack([filtered, dots(centre, table, items)], 1)
        yield Columns(("filtered_z", "cosine_z"), z_scores(both, items))
        yield Columns(("filtered", "cosine"), both / (1 + np.abs(both)))
