"""What a window asks of a model: each user's next items, or the rest of each open order."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.interactions.windows import Window

_MOST_SHOWN, _LARGEST_CART = 10, 60


class Questions(NamedTuple):
    """Histories, each with the items that came next.

    Attributes:
        users: Whose they are. A user may come several times.
    """

    users: NDArray[np.int64]
    histories: Histories
    wanted: Histories

    def select(self, rows: NDArray[np.integer]) -> "Questions":
        return Questions(self.users[rows], self.histories.select(rows), self.wanted.select(rows))


def next_items(window: Window, most: int, seed: int) -> Questions:
    """For a sample of the window's customers."""
    known, wanted = window.past.histories, window.wanted.histories
    users = np.random.RandomState(seed).permutation(np.flatnonzero(wanted.degree))[:most]
    return Questions(users, known.select(users), wanted.select(users))


def open_orders(
    window: Window,
    most: int,
    seed: int,
    customers: float = 1,
    varied: bool = False,
) -> Questions:
    """A sample of the later orders, of which a part is shown. Only items with a past count.

    An outsized account's orders are left out.

    Of an order with 2 to 60 items, a random half is shown, at most 10, and the rest is wanted. Of a
    session, the clicks up to any one are shown, and the next is wanted.

    Args:
        customers: The share of the orders whose customer's history is known.
        varied: Show any number of items up to 10, and take an order several times if there are few.
    """
    chance, known, later = np.random.RandomState(seed), window.past.histories, window.later
    is_outsized = window.past.outsized | later.outsized
    later = later[window.past.used()[1][later.item] & ~is_outsized[later.user]]
    if later.order is None or not len(later):
        return Questions(np.zeros(0, np.int64), known.select([]), known.select([]))
    later = later[later.order.argsort(kind="stable")]
    assert later.order is not None
    _, distinct = np.unique(later.order.astype(np.int64) << 32 | later.item, return_index=True)
    if is_sessions(later):
        follows = np.flatnonzero(np.diff(later.order, prepend=-1) == 0)
        ends = chance.permutation(follows if later.repeats else np.intersect1d(follows, distinct))
        ends = ends[:most]
        starts = later.order.searchsorted(later.order[ends]).clip(min=ends - _LARGEST_CART)
        shown, sizes = ends - starts, ends - starts + 1
        row, place = _places(sizes)
        lines = starts[row] + place
    else:
        sizes = np.bincount(later.order[distinct])
        usable = np.flatnonzero((sizes >= 2) & (sizes <= _LARGEST_CART))
        orders = chance.permutation(np.tile(usable, 2 if varied else 1))[:most]
        starts, sizes = (sizes.cumsum() - sizes)[orders], sizes[orders]
        shown = np.minimum(sizes // 2, _MOST_SHOWN)
        if varied:
            shown = 1 + (chance.rand(len(sizes)) * np.minimum(sizes - 1, _MOST_SHOWN)).astype(int)
        row, place = _places(sizes)
        lines = distinct[(starts[row] + place)[np.lexsort((chance.rand(len(row)), row))]]

    users, is_shown = later.user[lines[place == 0]].astype(np.int64), place < shown[row]
    carts, wanted = (
        Histories.of(row[part], later.item[lines[part]], len(users))
        for part in (is_shown, ~is_shown)
    )
    histories = known.select(np.where(chance.rand(len(users)) < customers, users, -1))
    return Questions(users, histories.with_carts(carts, later.weight is not None), wanted)


def is_sessions(rows: Interactions) -> bool:
    """Whether most of an order's first rows have a later time than the row before them."""
    if rows.order is None or rows.timestamp is None:
        return False
    places = rows.order.argsort(kind="stable")
    _, place = _places(np.bincount(rows.order))
    steps = np.diff(rows.timestamp[places])[((place > 0) & (place < _LARGEST_CART))[1:]]
    return bool(2 * (steps > 0).sum() > len(steps))


def _places(sizes: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For runs of these sizes, each entry's run and its place in that."""
    row = np.arange(len(sizes)).repeat(sizes)
    return row, np.arange(len(row)) - (sizes.cumsum() - sizes)[row]
