"""What is bought together with the items of an open order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.ranking.links import Floats, Items, Links, best, find, follow
from tvdiff_pyg.ranking.neighbors import inverse_root, strongest_both_ways
from tvdiff_pyg.ranking.past import LARGEST_ORDER, STEP_AGE, Past, decay
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.signals.base import Columns, Signal
from tvdiff_pyg.ranking.stacking import stacked_links, stacked_transpose

_FADES = {"lately": 0.2, "now": 0.05}  # As shares of the data's span.
_VALUES = tuple(f"{kind}_{fade}" for fade in ("ever", *_FADES) for kind in ("cosine", "share"))
_PRIOR_ORDERS = 2
_LEAST_SHARE = 1e-5


@dataclass(frozen=True)
class Cart(Signal):
    """The cosine of two items over orders, and the share of the one's orders that hold the other.

    Each is also faded at two speeds, and each is a mean and a maximum over the cart.

    Attributes:
        orders: Each item's number of orders.
        popularity: The log of its share of all orders, and of customers' orders, at each speed.
    """

    name = "cart"
    title = "Is bought together with the cart's items"

    links: Links
    orders: Floats
    popularity: Floats

    @classmethod
    def suits(cls, past: Past) -> bool:
        return past.facts.has_orders and not past.facts.cold_start

    @classmethod
    def build(cls, past: Past) -> Self:
        rows, size = past.every_row, past.facts.num_items
        rows = rows[~rows.outsized[rows.user]] if rows.outsized.any() else rows
        assert rows.order is not None
        count = int(rows.order.max(initial=-1)) + 1
        lines = Links.of_entries(rows.order, rows.item, np.ones(len(rows)), (count, size))
        lines = lines.keep((lines.degree <= LARGEST_ORDER).repeat(lines.degree))
        lines = lines.with_value(np.ones(len(lines.target)))
        age = np.zeros(count, np.float32)
        if rows.timestamp is not None:
            age[rows.order] = past.facts.age(rows.timestamp)
        elif rows.ordered:
            age = STEP_AGE * _later_orders(rows.order, rows.user)
        fading = decay(age[:, None], np.array([np.inf, *_FADES.values()]))
        orders = stacked_transpose(lines.with_value(fading[lines.source]), "Sorting the orders")
        totals = np.stack([orders.row_sums(column) for column in orders.value.T], 1)
        length = inverse_root(totals + _PRIOR_ORDERS)
        items = strongest_both_ways(
            orders.with_value(orders.value.sum(1)),
            lines.with_value(length[lines.target, 0]),
            "items that share orders",
        )

        def describe(span: slice) -> Links:
            near, own = items[span], length[span, None]
            shared = follow(orders.rows(span), lines, near)[0][:, :, 0].transpose(0, 2, 1)
            value = np.stack([shared * own * length[near], shared * own**2], 3)
            return Links.of_items(near, value.reshape(*near.shape, len(_VALUES)), size)

        links = stacked_links(describe, (size, size), "Weighing the orders' links")
        of_customers = fading.copy()
        if rows.guests is not None:
            of_customers[rows.order[rows.guests[rows.user]]] = 0
        shares = [
            lines.target_sums(weight[lines.source]) / max(weight.sum(), 1)
            for weight in (*fading.T, *of_customers.T)
        ]
        return cls(links, totals[:, 0].copy(), np.log(np.stack(shares, 1) + _LEAST_SHARE))

    def together(self, item: int) -> tuple[Items, Floats, NDArray[np.int64]]:
        """An item's companions, the best first, with their cosines and their shared orders."""
        own = slice(*self.links.start[item : item + 2]) if item < len(self.orders) else slice(0)
        others, (cosine, share) = self.links.target[own], self.links.value[own, :2].T
        order = np.lexsort((others, -cosine))
        shared = np.rint(share * (self.orders[item : item + 1].sum() + _PRIOR_ORDERS))
        return others[order], cosine[order], shared[order].astype(np.int64)

    def offers(self, query: Query) -> list[Items]:
        """Its list is offered twice as fast as the others, since it knows a cart best."""
        items = best(query.cart, self.links, 2 * query.count, query.barred)[0]
        return [items[:, 0::2], items[:, 1::2]]

    def columns(self, query: Query, items: Items) -> Iterator[Columns]:
        sums, most = follow(query.cart, self.links, items)
        size = query.cart.degree.astype(np.float32)[:, None, None]
        mean = sums[:, 0] / np.maximum(size, 1)
        yield Columns([f"mean_{name}" for name in _VALUES], mean, are_amounts=True)
        yield Columns([f"most_{name}" for name in _VALUES], most, are_amounts=True)
        alone = query.latest.degree[:, None, None] == size
        yield Columns(
            ("length", "is_open", "is_alone"), np.hstack([np.log1p(size), size > 0, alone])
        )
        yield Columns(("in_cart",), find(query.cart, items)[:, None] >= 0)
        names = [f"{of}_{fade}" for of in ("orders", "signed_orders") for fade in ("ever", *_FADES)]
        yield Columns(names, self.popularity[items].transpose(0, 2, 1))

    def scores(self, query: Query, items: Items) -> Floats:
        return follow(query.cart, self.links, items)[0][:, 0, 0]


def _later_orders(order: NDArray[np.integer], user: NDArray[np.integer]) -> NDArray[np.int64]:
    """How many orders of the same customer's follow each one."""
    owner = np.zeros(order.max(initial=-1) + 1, np.int64)
    owner[order] = user
    place = owner.argsort(kind="stable").argsort()
    later: NDArray[np.int64] = np.bincount(owner).cumsum()[owner] - 1 - place
    return later
