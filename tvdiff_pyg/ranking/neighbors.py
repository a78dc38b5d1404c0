"""Each item's strongest links to other items, found through the users or orders that hold both."""

from typing import NamedTuple

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, Links, best, follow, take_turns, values_at
from tvdiff_pyg.ranking.stacking import range_rows, stacked, stacked_links, stacked_transpose

LINKS_EACH_WAY = 100
DEGREE_POWER = 0.3
RANK_OFFSET = 4
VALUES = ("walk", "squared_cosine", "nearness", "nearness_back")
# A user with few items says more about them than one with many.
_SMALL_USER_BONUS = 4
# Added to the other item's degree, or items with one user would take up an item's links.
_PRIOR_USERS = 30


class Neighbors(NamedTuple):
    """Links between items that share users. An item's link to itself has only a walk.

    Attributes:
        links: They have the :data:`VALUES`. The walk is the link's entry of D^−0.3 P D^0.3, with
            P = R̄ᵀR̄ and D the degrees. The nearness is 1 / (4 + the target's place among the
            source's nearest), and back from the target it is 0 if that has no such link.
        degree: Each item's users.
    """

    links: Links
    degree: Floats


def item_neighbors(pairs: Links) -> Neighbors:
    degree = pairs.target_sums(pairs.value[:, 0])
    onward, size = _linked_onward(pairs, degree), pairs.num_targets

    def both_ways(span: slice) -> list[Floats]:
        own = onward.rows(span)
        is_link = np.arange(own.degree.max(initial=1)) < own.degree[:, None]
        items = np.full(is_link.shape, -1, np.int32)
        items[is_link] = own.target
        back = onward.transposed(span)
        nearness_back = values_at(back.with_value(back.value[:, 2]), items)[:, 0][is_link]
        return [np.column_stack([own.value, nearness_back])]

    block_rows = range_rows(size, len(onward.target))
    (value,) = stacked(both_ways, size, "Ranking the items' links", block_rows)
    return Neighbors(onward.with_value(value), degree)


def _linked_onward(pairs: Links, degree: Floats) -> Links:
    """With all values but the last."""
    weight, size = pairs.value[:, 0], pairs.num_targets
    share = weight / pairs.row_sums(weight).repeat(pairs.degree)
    users = stacked_transpose(pairs.with_value(np.stack([weight, share], 1)), "Sorting the pairs")
    del share
    items = strongest_both_ways(
        users.with_value(users.value[:, 0] + _SMALL_USER_BONUS * users.value[:, 1]),
        pairs.with_value(weight * inverse_root(degree + _PRIOR_USERS)[pairs.target]),
        "items that share users",
    )
    length = inverse_root(pairs.target_sums(weight**2))
    lift = np.where(degree > 0, degree, 1) ** DEGREE_POWER
    leaving, arriving = inverse_root(degree) / lift, inverse_root(degree) * lift

    def describe(span: slice) -> Links:
        own = np.arange(span.start, span.stop, dtype=np.int32)[:, None]
        near = np.sort(np.concatenate([items[span], own], 1))
        shared, walk = follow(users.rows(span), pairs, near)[0][:, :, 0].transpose(1, 0, 2)
        cosine = shared * length[span, None] * length[near] * (near != own)
        walk *= leaving[span, None] * arriving[near]
        rank = (-cosine).argsort(kind="stable").argsort().astype(np.float32) + 1
        nearness = (cosine > 0) / (rank + RANK_OFFSET)
        return Links.of_items(near, np.stack([walk, cosine**2, nearness], 2), size)

    return stacked_links(describe, (size, size), "Weighing the items' links")


def strongest_both_ways(seeds: Links, links: Links, what: str) -> Items:
    """For each item, the others that it reaches most strongly, and those that so reach it."""
    size, own = seeds.num_rows, Links.identity(seeds.num_rows)

    def reached(span: slice) -> tuple[Items, Floats]:
        return best(seeds.rows(span), links, LINKS_EACH_WAY, own.rows(span))

    items, strength = stacked(reached, size, f"Finding {what}")
    # The places that are −1 lie in no range of targets.
    onward = Links.of(np.arange(size + 1) * LINKS_EACH_WAY, items.ravel(), strength.ravel(), size)

    def both_ways(span: slice) -> list[Items]:
        incoming = onward.transposed(span)
        back, _ = best(Links.identity(incoming.num_rows), incoming, LINKS_EACH_WAY)
        return [take_turns(np.hstack([items[span], back]), 2 * LINKS_EACH_WAY, own.rows(span))]

    return stacked(both_ways, size, f"Linking {what}", range_rows(size, items.size))[0]


def inverse_root(values: Floats) -> Floats:
    """1 / √x, and 0 for 0."""
    return np.divide(1, np.sqrt(values), out=np.zeros_like(values), where=values > 0)
