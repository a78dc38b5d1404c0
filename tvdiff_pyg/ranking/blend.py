"""Fixed weights in the ranker's place, for when there is too little to learn them from."""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.links import Items, find
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.cart import Cart
from tvdiff_pyg.ranking.signals.item_graph import ItemGraph
from tvdiff_pyg.ranking.signals.nearest_items import NearestItems

_SPREAD_ITEMS = 100
_CART_WEIGHT = 0.5

Scores = NDArray[np.float64]


class Blend(NamedTuple):
    """A graph filter and then the nearest items, each blended into the scores before them.

    The denoiser's scores have the rank of its width, and miss what holds for only a few items. A
    filter on the item graph has full rank and no weights, so the two make different errors.
    What is bought together with an open order's items is blended in last.
    """

    filter_weight: float = 0
    filter_power: float = 0.3
    neighbor_weight: float = 0

    def scores(self, index: Index, query: Query, items: Items) -> Scores:
        scores = index.backing(query, items)
        unseen = (items >= 0) & (find(query.links(query.histories), items) < 0)
        if self.filter_weight and (graph := cast(ItemGraph, index.signals.get(ItemGraph.name))):
            filtered = graph.filtered(query, items, self.filter_power)
            scores = _mixed(scores, filtered.astype(np.float64), self.filter_weight, unseen)
        if self.neighbor_weight and (near := index.signals.get(NearestItems.name)):
            votes = cast(NearestItems, near).votes(query, items)
            scores = _mixed(scores, votes.astype(np.float64), self.neighbor_weight, unseen)
        if query.is_open.any() and (cart := cast(Cart, index.signals.get(Cart.name))):
            companions = cart.scores(query, items).astype(np.float64)
            scores = _mixed(scores, companions, _CART_WEIGHT, unseen)
        return scores

    def left_out(self) -> str:
        """What the denoiser's vectors lack."""
        parts = {"filter_weight": "the graph filter", "neighbor_weight": "the nearest items"}
        parts = {setting: title for setting, title in parts.items() if getattr(self, setting)}
        share = 1 - (1 - self.filter_weight) * (1 - self.neighbor_weight)
        return (
            f"{' and '.join(parts.values())}: {share:.0%} of each score. Train with "
            f"{' and '.join(f'{name}=0' for name in parts)} for vectors that give the whole score"
        )


def _mixed(scores: Scores, other: Scores, weight: float, unseen: NDArray[np.bool_]) -> Scores:
    """Mix in ``other``, once its rows are scaled to the same spread."""
    own, theirs = _spread(scores, unseen), _spread(other, unseen)
    scale = np.divide(own, theirs, out=np.ones_like(own), where=(own > 0) & (theirs > 0))
    return np.where(
        other.any(1, keepdims=True), scores * (1 - weight) + other * scale * weight, scores
    )


def _spread(scores: Scores, unseen: NDArray[np.bool_]) -> Scores:
    """The standard deviation of each row's best unseen scores, where its ranking is decided."""
    best = np.sort(np.where(unseen, scores, -np.inf))[:, -_SPREAD_ITEMS:]
    return cast(Scores, np.ma.masked_invalid(best).std(1, keepdims=True).filled(0))
