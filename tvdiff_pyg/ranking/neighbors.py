"""Each item's strongest links to other items, found through the users or orders that hold both."""

from typing import NamedTuple

import numpy as np

from tvdiff_pyg.ranking.links import Floats, Items, Links, best, follow, take_turns, values_at
from tvdiff_pyg.ranking.threads import map_blocks

LINKS_EACH_WAY = 100
BLOCK_ROWS = 1024
# A user with few items says more about them than one with many.
_SMALL_USER_BONUS = 4
# Added to the other item's degree, or items with one user would take up an item's links.
_PRIOR_USERS = 30


class Neighbors(NamedTuple):
    """Links between items that share users. Each array has a number for each link.

    Attributes:
        links: Their values are the cosines of the items' users. An item's own is among them, at 0.
        walk: P = R̄ᵀR̄, the chance of a step through a user, in its symmetric form.
        rank: The target's place among the source's nearest, from 1.
        rank_back: The source's place among the target's nearest, or 0 if it has none there.
        degree: Each item's users.
    """

    links: Links
    walk: Floats
    rank: Floats
    rank_back: Floats
    degree: Floats


def item_neighbors(pairs: Links) -> Neighbors:
    weight, size = pairs.value[:, 0], pairs.num_targets
    degree, length = pairs.target_sums(weight), inverse_root(pairs.target_sums(weight**2))
    share = weight / pairs.row_sums(weight)[pairs.source]
    users = pairs.with_value(np.stack([weight, share], 1)).transposed()
    strength = users.with_value(users.value[:, 0] + _SMALL_USER_BONUS * users.value[:, 1])
    shrunk = inverse_root(degree + _PRIOR_USERS)
    items = strongest_both_ways(strength, pairs.with_value(weight * shrunk[pairs.target]))
    own = np.arange(size, dtype=np.int32)[:, None]

    def describe(span: slice) -> Links:
        near = np.sort(np.concatenate([items[span], own[span]], 1))
        shared, walk = follow(users.rows(span), pairs, near)[0][:, :, 0].transpose(1, 0, 2)
        cosine = shared * length[span, None] * length[near] * (near != own[span])
        walk *= inverse_root(degree[span, None] * degree[near])
        rank = (-cosine).argsort(kind="stable").argsort().astype(np.float32) + 1
        return Links.of_items(near, np.stack([cosine, walk, rank], 2), size)

    links = Links.joined(map_blocks(describe, size, BLOCK_ROWS))
    cosine, walk, rank = links.value.T
    back = links.with_value(rank).transposed()

    def rank_back(span: slice) -> Floats:
        near = np.sort(np.concatenate([items[span], own[span]], 1))
        return values_at(back.rows(span), near)[:, 0][near >= 0]

    ranks_back = np.concatenate(map_blocks(rank_back, size, BLOCK_ROWS))
    return Neighbors(links.with_value(cosine), walk, rank, ranks_back, degree)


def strongest_both_ways(seeds: Links, links: Links) -> Items:
    """For each item, the others that it reaches most strongly, and those that so reach it."""
    size, own = seeds.num_rows, Links.identity(seeds.num_rows)
    items, strength = strongest(seeds, links)
    back, _ = strongest(own, Links.of_items(items, strength, size).transposed())
    return take_turns(np.concatenate([items, back], 1), 2 * LINKS_EACH_WAY, own)


def strongest(seeds: Links, links: Links) -> tuple[Items, Floats]:
    """:func:`best` for every item, which leaves the item itself out."""
    own = Links.identity(seeds.num_rows)

    def block(span: slice) -> tuple[Items, Floats]:
        return best(seeds.rows(span), links, LINKS_EACH_WAY, own.rows(span))

    items, sums = zip(*map_blocks(block, seeds.num_rows, BLOCK_ROWS), strict=True)
    return np.concatenate(items), np.concatenate(sums)


def inverse_root(values: Floats) -> Floats:
    """1 / √x, and 0 for 0."""
    return np.divide(1, np.sqrt(values), out=np.zeros_like(values), where=values > 0)
