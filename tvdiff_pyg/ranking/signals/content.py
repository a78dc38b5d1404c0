"""Items that are described as those of the history are."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, Links, best, overlaps
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal, z_scores
from tvdiff_pyg.ranking.signals.trend import Trend
from tvdiff_pyg.ranking.stacking import stacked_links, stacked_transpose

_LATEST_ITEMS = 48
_KEYS_OF_AN_ITEM, _KEYS_OF_A_HISTORY, _ITEMS_OF_A_KEY = 64, 64, 500
_TASK = "Indexing the items' features"


@dataclass(frozen=True)
class Content(Signal):
    """Cosines of tokens and of vectors to the history, and how popular alike items are.

    Candidates are found by keys. A key is a token, or one sign of one dimension of the vectors.
    Items with no pair are offered apart, since no other signal can find them. An item with no
    features looks like an ordinary one that is unlike the history: no column gives it away.

    Attributes:
        tokens: Each item's, at unit length. ``vectors`` is alike.
        keys: Each item's strongest. ``sold`` and ``unsold`` lead from keys back to items.
        table: How popular alike items are, how many there are, and whether the item has no pair.
    """

    name = "content"
    title = "Is described as items of the history are"

    tokens: Links
    vectors: Links
    keys: Links
    sold: Links
    unsold: Links
    table: Floats

    @classmethod
    def suits(cls, past: Past) -> bool:
        return past.rows.features is not None

    @classmethod
    def build(cls, past: Past) -> Self:
        from scipy import sparse  # Only building an index needs it.

        features = past.rows.features
        assert features is not None
        tokens, dense = features.token_weights, features.numbers
        vectors = sparse.csr_array(dense / np.linalg.norm(dense, axis=1).clip(1e-12)[:, None])

        def strongest_keys(span: slice) -> Links:
            signs = vectors[span].maximum(0), (-vectors[span]).maximum(0)
            return _links(sparse.hstack([tokens[span], *signs], "csr")).strongest(_KEYS_OF_AN_ITEM)

        keys = stacked_links(
            strongest_keys, (len(dense), tokens.shape[1] + 2 * dense.shape[1]), _TASK
        )
        is_new, shares = past.degree == 0, Trend.build(past).shares
        own = np.stack([shares * len(shares), ~is_new], 1)
        # An item's own popularity is taken out of the sums, so that a new item's mean the same.
        around = [np.log1p((view @ (view.T @ own) - own).clip(min=0)) for view in (tokens, vectors)]

        def strongest(holders: Links) -> Links:
            strength = holders.value[:, 0] * (1 + shares[holders.target])  # The popular win a tie.
            return holders.strongest(_ITEMS_OF_A_KEY, strength)

        sold, unsold = (
            stacked_transpose(keys.keep(kept.repeat(keys.degree)), _TASK, then=strongest)
            for kept in (~is_new, is_new)
        )
        table = np.column_stack([*around, is_new]).astype(np.float32)
        if (described := features.described).any():
            table[~described, :-1] = np.median(table[described, :-1], axis=0)
        return cls(_links(tokens), _links(vectors), keys, sold, unsold, table)

    def offers(self, query: Query) -> list[Items]:
        seeds = query.recent if query.facts.ordered else query.seeds
        keys = Links.of_items(*best(seeds, self.keys, _KEYS_OF_A_HISTORY), self.keys.num_targets)
        sources = (self.unsold,) if query.facts.cold_start else (self.sold, self.unsold)
        return [best(keys, holders, query.count, query.barred)[0] for holders in sources]

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        latest = query.latest.first(_LATEST_ITEMS)
        weights = np.zeros((query.num_rows, _LATEST_ITEMS, len(query.fades)), np.float32)
        weights[latest.row, latest.steps_back] = latest.weight[:, None] * query.fading(latest)
        shares = weights[:, :, :1] / weights[:, :, :1].sum(1, keepdims=True).clip(min=1e-12)
        for name, view in (("tokens", self.tokens), ("vectors", self.vectors)):
            if not view.num_targets:
                continue
            cosines = overlaps(query.seeds, view, items, _LATEST_ITEMS).clip(min=0)
            mean = (cosines @ shares).transpose(0, 2, 1)
            yield Columns((f"{name}_mean",), mean, are_amounts=True)
            yield Columns((f"{name}_mean_z",), z_scores(mean, items))
            yield Columns((f"{name}_most",), cosines.max(2)[:, None], are_amounts=True)
            near = (cosines**2 @ weights).transpose(0, 2, 1)
            yield Columns([f"{name}_{fade}" for fade in query.fades], near, are_amounts=True)
        names = [f"{view}_{of}" for view in ("tokens", "vectors") for of in ("trend", "items")]
        yield Columns((*names, "is_new"), self.table[items].transpose(0, 2, 1))

    def scores(self, query: Query, items: Items) -> Floats:
        views = (self.tokens, self.vectors)
        tokens, vectors = (overlaps(query.seeds, view, items, _LATEST_ITEMS) for view in views)
        scores: Floats = tokens.mean(2) + vectors.mean(2)
        return scores


def _links(matrix: Any) -> Links:
    return Links.of(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1])
