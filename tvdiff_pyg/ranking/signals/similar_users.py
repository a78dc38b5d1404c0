"""What the users most like this one have."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tvdiff_pyg.ranking.links import Items, Links, best, follow
from tvdiff_pyg.ranking.neighbors import inverse_root
from tvdiff_pyg.ranking.past import Past, decay
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal
from tvdiff_pyg.ranking.stacking import stacked_links, stacked_transpose

_NEIGHBORS, _USERS_OF_AN_ITEM, _ITEMS_OF_A_USER = 100, 300, 200
_RARITY_POWER = 0.15
_RECENT_SHARE_OF_SPAN = 0.05
_POWERS = np.array([3, 1], np.float32)


@dataclass(frozen=True)
class SimilarUsers(Signal):
    """The items of the users with the highest cosines to a history, weighted by those cosines.

    Attributes:
        users: Each item's latest users or, with no times, those to whom it means most.
        items: Each user's latest items. With times, the first value fades with the pair's age.
    """

    name = "similar_users"
    title = "Similar users have it"

    users: Links
    items: Links

    @classmethod
    def build(cls, past: Past) -> Self:
        pairs, weight = past.pairs, past.histories.weight
        rarity = (past.degree.clip(min=1) ** -_RARITY_POWER)[pairs.target]
        length = inverse_root(pairs.row_sums((weight * rarity) ** 2)).repeat(pairs.degree)
        likeness, votes = weight * rarity**2 * length, [weight]
        priority = likeness
        if past.facts.timed:
            priority = 1 / (1 + past.age)
            votes.insert(0, weight * decay(past.age, _RECENT_SHARE_OF_SPAN))
        weighed = pairs.with_value(np.stack([priority, likeness], 1))
        users = stacked_transpose(weighed, "Finding each item's users", then=_first_users)

        def latest_items(span: slice) -> Links:
            own = slice(pairs.start[span.start], pairs.start[span.stop])
            value = np.stack([each[own] for each in votes], 1)
            return pairs.rows(span).with_value(value).first(_ITEMS_OF_A_USER)

        return cls(users, stacked_links(latest_items, past.rows.shape))

    def offers(self, query: Query) -> list[Items]:
        users, cosine = best(query.seeds, self.users, _NEIGHBORS)
        cosine *= inverse_root(query.seeds.row_sums(query.latest.weight**2))[:, None]
        start = np.arange(0, users.size + 1, _NEIGHBORS)
        weights = cosine.reshape(-1, 1) ** _POWERS
        query.found[self.name] = seeds = Links(start, users.ravel(), weights, self.items.num_rows)
        return [best(seeds, self.items, query.count, query.barred)[0]]

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        sums, _ = follow(query.found[self.name], self.items, items)
        kinds = ("recent_votes", "votes") if query.facts.timed else ("votes",)
        names = [f"{closeness}_{kind}" for closeness in ("close", "wide") for kind in kinds]
        yield Columns(names, sums.reshape(len(items), len(names), items.shape[1]), are_amounts=True)


def _first_users(users: Links) -> Links:
    """By their priority, with their likeness."""
    users = users.strongest(_USERS_OF_AN_ITEM)
    return users.with_value(users.value[:, 1])
