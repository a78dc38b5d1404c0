"""What tends to follow a history's latest items."""

import torch
from torch import Tensor

from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.signals.base import Signal
from tvdiff_pyg.signals.candidates import Candidates
from tvdiff_pyg.signals.item_graph import ItemWalk
from tvdiff_pyg.signals.links import Links
from tvdiff_pyg.signals.recency import STEP_SCALES, decay
from tvdiff_pyg.sparse.matrix import degree_power

_LONGEST_GAP = 5
_LATEST_ITEMS = 50


def transitions(past: Interactions) -> tuple[Tensor, Tensor, Tensor]:
    """Each a → b of one user within five steps, with a strength of 1 / (gap √(d_a d_b))."""
    user, item = past.edge_index[:, past.edge_index[0].argsort(stable=True)]
    steps_back = user.bincount().cumsum(0)[user] - 1 - torch.arange(len(user), device=past.device)
    gaps = torch.arange(1, _LONGEST_GAP + 1, device=past.device)
    start, column = (steps_back.unsqueeze(1) >= gaps).nonzero(as_tuple=True)
    first, then = item[start], item[start + gaps[column]]
    scale = degree_power(torch.bincount(item, minlength=past.shape[1]).float(), -0.5)
    return first, then, scale[first] * scale[then] / gaps[column]


class Order(Signal):
    """Transitions from and to the latest items, and a hop of the item graph from them."""

    name = "order"
    title = "Tends to follow the latest items"

    def __init__(self, past: Interactions) -> None:
        self._links = Links(past.shape[1], *transitions(past))
        self._walk = ItemWalk(past)

    @classmethod
    def suits(cls, past: Interactions) -> bool:
        return past.ordered and not past.cold_start

    def catalogue_scores(self, history: History) -> list[Tensor]:
        return self._walk(history.with_value(history.weight / (1 + history.steps_back)), hops=1)

    def features(
        self, history: History, candidates: Candidates, scores: list[Tensor]
    ) -> list[Tensor]:
        latest = history.latest(_LATEST_ITEMS)
        entry, slot, both_ways = self._links.follow(latest, candidates)
        weights = [
            (latest.weight * decay(latest.steps_back, scale))[entry] for scale in STEP_SCALES
        ]
        sums = [candidates.scatter(slot, way * weight) for way in both_ways for weight in weights]
        return [
            *candidates.relative(scores[0]),
            *(feature for total in sums for feature in candidates.relative_and_absolute(total)),
        ]
