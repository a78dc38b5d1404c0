"""The rows that an index is built from, in the forms that several signals share."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.histories import HABITS
from tvdiff_pyg.ranking.links import Floats, Links
from tvdiff_pyg.ranking.neighbors import Neighbors, item_neighbors

# Finding links costs the sum of the users' squared degrees, and no user should outweigh the rest.
_MOST_ITEMS = 500
LARGEST_ORDER = 100
"""A larger order is a wholesaler's or a mistake, and says little of any two of its items."""
STEP_AGE = 0.05
"""With no times, the share of the data's span that one step back is taken to be."""
_LEAST_EXPONENT = -30  # Smaller numbers would turn subnormal in products, which is very slow.


def decay(distance: NDArray[np.number], scale: float | NDArray[np.floating]) -> Floats:
    """exp(−distance / scale)."""
    faded: Floats = np.exp(np.maximum(distance / -scale, _LEAST_EXPONENT), dtype=np.float32)
    return faded


class Facts(NamedTuple):
    """What a request needs to know of the rows. The names are those of ``Interactions``."""

    num_items: int
    ordered: bool
    timed: bool
    weighted: bool
    repeats: bool
    cold_start: bool
    has_orders: bool
    now: float
    span: float

    def age(self, time: NDArray[np.float64]) -> Floats:
        """How long ago, as a share of the rows' span. A later time, or none, is just now."""
        return (np.fmax(self.now - time, 0) / self.span).astype(np.float32)


class Past:
    """Rows, and what is derived from them once for all signals.

    Args:
        rows: All that the signals may know.
        least_degree: Items with fewer users look as if they had this many.

    Attributes:
        every_row: Those rows, from whose orders the cart's signal learns.
        rows: Those that the others learn from. Guests buy otherwise than customers do, so their
            orders count here only in a shop where most rows are theirs, and then no very large one.
    """

    def __init__(self, rows: Interactions, least_degree: int = 0) -> None:
        self.every_row, self.least_degree = rows, least_degree
        if rows.guests is not None:
            is_guest = rows.guests[rows.user]
            is_large = (rows.histories.degree > LARGEST_ORDER)[rows.user]
            are_few = 2 * (is_guest & ~is_large).sum() < (~rows.outsized[rows.user]).sum()
            rows = rows[~(is_guest & (is_large | are_few))]
        self.rows = rows
        self.facts = Facts(
            rows.shape[1],
            rows.ordered,
            rows.timestamp is not None,
            rows.weight is not None,
            rows.repeats,
            rows.cold_start,
            rows.order_key is not None,
            rows.now,
            rows.span,
        )
        self.histories = rows.histories

    @cached_property
    def pairs(self) -> Links:
        """From users to their items, the latest first, with the pairs' weights."""
        start, item, weight, *_ = self.histories
        return Links.of(start, item, weight, self.facts.num_items)

    @cached_property
    def latest_pairs(self) -> Links:
        return self.pairs.first(_MOST_ITEMS)

    @cached_property
    def votes(self) -> Floats:
        """Each pair's weight, lowered where its user has very many."""
        degree = self.pairs.degree
        share = np.repeat(_MOST_ITEMS / degree.clip(min=_MOST_ITEMS), degree)
        return np.asarray(self.histories.weight * share, np.float32)

    @cached_property
    def degree(self) -> Floats:
        """Each item's votes."""
        return self.pairs.target_sums(self.votes)

    @cached_property
    def age(self) -> Floats:
        """Each pair's. With order but no times, each later order or item of its user adds to it."""
        own = self.histories
        if self.facts.timed or not self.facts.ordered:
            return self.facts.age(own.time)
        since = (
            own.habits[:, HABITS.index("orders_since")] if self.facts.has_orders else own.steps_back
        )
        return (since * STEP_AGE).astype(np.float32)

    @cached_property
    def neighbors(self) -> Neighbors:
        return item_neighbors(self.latest_pairs)
