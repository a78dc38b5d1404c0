"""The items most like those of a history."""

import torch
from torch import Tensor

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.signals.base import Signal
from tvdiff_pyg.signals.candidates import Candidates
from tvdiff_pyg.signals.links import Links
from tvdiff_pyg.signals.recency import Recency
from tvdiff_pyg.sparse.cosines import Cosines, strongest_cosines
from tvdiff_pyg.sparse.filters import to_signal
from tvdiff_pyg.sparse.matrix import SparseMatrix

_NEAREST, _NEAR = 5, 100
# Finding the nearest costs the sum of the users' squared degrees, so the longest are cut.
_LONGEST_HISTORY = 500
# For each number of neighbours, the hops of a walk after which the ranker reads it.
_HOPS = {5: (1, 2, 3, 6), 30: (1, 2, 4)}
_LEAST_REACH = 1e-4


class NearestItems(Signal):
    """Cosines along the links to and from each item's nearest, and walks on those links."""

    name = "nearest_items"
    title = "Is among the nearest to items of the history"

    def __init__(self, past: Interactions) -> None:
        pairs = past.history.latest(_LONGEST_HISTORY).weighted
        item, neighbor, cosine, rank = found = strongest_cosines(pairs, _NEAR)
        self._graphs = {count: _neighbor_graph(found, count, past.shape[1]) for count in _HOPS}
        nearest = rank < _NEAREST
        self._links = Links(
            past.shape[1],
            (item, neighbor, cosine),
            (neighbor, item, cosine),
            (item[nearest], neighbor[nearest], cosine[nearest]),
            (neighbor[nearest], item[nearest], cosine[nearest]),
        )
        self._recency = Recency(past)

    def catalogue_scores(self, history: History) -> list[Tensor]:
        start, blocks = to_signal(history.weighted), []
        for count, hops in _HOPS.items():
            reached = start
            for hop in range(1, hops[-1] + 1):
                reached = self._graphs[count] @ reached
                if hop in hops:
                    blocks.append(reached.t())
        return blocks

    def features(
        self, history: History, candidates: Candidates, scores: list[Tensor]
    ) -> list[Tensor]:
        history = history.latest(_LONGEST_HISTORY)
        entry, slot, by_kind = self._links.follow(history, candidates)
        cosine, weight = by_kind[0].maximum(by_kind[1]), history.weight[entry]
        recent = (cosine * recency[entry] for recency in self._recency(history))
        terms = (*by_kind, cosine.square(), *recent)
        sums = [candidates.scatter(slot, term * weight) for term in terms]
        return [
            *(feature for total in sums for feature in candidates.relative_and_absolute(total)),
            candidates.scatter(slot, cosine, "amax"),
            *(candidates.z_score(reach) for reach in scores),
            *((reach + _LEAST_REACH).log() for reach in scores),
        ]


def _neighbor_graph(found: Cosines, count: int, num_items: int) -> SparseMatrix:
    """Squared cosines to each item's ``count`` nearest, made symmetric and normalised."""
    item, neighbor, cosine, _ = (column[found.rank < count] for column in found)
    ends = torch.cat([item, neighbor]), torch.cat([neighbor, item])
    keys, link = (ends[0] * num_items + ends[1]).unique(return_inverse=True)
    value = cosine.new_zeros(len(keys)).index_add_(0, link, cosine.square().repeat(2))
    shape = (num_items, num_items)
    graph = SparseMatrix.from_entries(keys // num_items, keys % num_items, shape, value)
    return graph.normalized(0.5, 0.5)
