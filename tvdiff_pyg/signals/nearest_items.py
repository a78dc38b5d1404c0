"""The items most like those of a history."""

from torch import Tensor

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.signals.base import Signal
from tvdiff_pyg.signals.candidates import Candidates
from tvdiff_pyg.signals.links import Links
from tvdiff_pyg.signals.recency import Recency
from tvdiff_pyg.sparse.cosines import strongest_cosines

_NEAREST, _NEAR = 5, 100
# Finding the nearest costs the sum of the users' squared degrees, so the longest are cut.
_LONGEST_HISTORY = 500


class NearestItems(Signal):
    """Cosines along each item's links to its 5 and its 100 nearest, in both directions."""

    name = "nearest_items"
    title = "Is among the nearest to items of the history"

    def __init__(self, past: Interactions) -> None:
        pairs = past.history.latest(_LONGEST_HISTORY).weighted
        item, neighbor, cosine, rank = strongest_cosines(pairs, _NEAR)
        nearest = rank < _NEAREST
        self._links = Links(
            past.shape[1],
            (item, neighbor, cosine),
            (neighbor, item, cosine),
            (item[nearest], neighbor[nearest], cosine[nearest]),
            (neighbor[nearest], item[nearest], cosine[nearest]),
        )
        self._recency = Recency(past)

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
        ]
