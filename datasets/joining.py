"""Joining later rows to a run's: to the orders that it has begun, and the rows that wait."""

from collections import defaultdict
from zlib import crc32

import numpy as np

from tvdiff_pyg.datasets.filters import core, minimums
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted

_LONGEST_ORDER = 7 * 86_400
"""Keys are checksums, so two that are equal but far apart in time are two orders."""


def users_are_orders(user_ids: list[str], log: Interactions) -> bool:
    """Whether the source had no users, so that each order stands as one."""
    if log.order_key is None:
        return False
    sample = zip(log.user[:100].tolist(), log.order_key[:100].view(np.uint32).tolist(), strict=True)
    return all(crc32(user_ids[user].encode()) == key for user, key in sample)


def join_orders(*sources: SourceRows) -> None:
    """A guest's rows become a customer's if any source names that one alone for their order.

    The sources have the same ids.
    """
    logs = [source.rows for source in sources]
    if (guests := logs[0].guests) is None:
        return
    user = np.concatenate([log.user for log in logs])
    key = np.concatenate([log.columns["order_key"] for log in logs])
    time = np.concatenate([log.columns.get("timestamp", np.zeros(len(log))) for log in logs])
    shared = np.flatnonzero(np.isin(key, np.intersect1d(key[guests[user]], key[~guests[user]])))
    orders: dict[int, dict[int, float]] = defaultdict(dict)
    for row in shared:
        orders[key[row]][user[row]] = time[row]
    owners = np.arange(len(guests))
    for moments in orders.values():
        if len(moments) == 2 and np.ptp([*moments.values()]) <= _LONGEST_ORDER:
            customer, guest = sorted(moments, key=lambda one: bool(guests[one]))
            owners[guest] = customer
    for source, log in zip(sources, logs, strict=True):
        source.set(pairs=np.stack([owners[log.user], log.item]))


def admit(
    rows: SourceRows,
    past: Interactions,
    waiting: Interactions,
    known: tuple[int, int],
    settings: DataSettings,
) -> SourceRows | None:
    """Leave in ``rows`` those new and waiting ones that may be learnt, and return the others.

    The minimum counts apply to all of them and ``past`` together. A return or a dislike alone makes
    no user or item, so it needs one of the ``known`` first ones, or one with a purchase.
    """
    pool = waiting.followed_by(rows.rows).log
    is_ready = np.ones(len(pool), bool)
    if settings.has_minimums:
        *dense, _ = core(past.followed_by(pool).log, settings)
        for side, (least, _) in enumerate(minimums(settings)):
            is_ready &= dense[side][pool.pairs[side]] | (least == 1)
    for nodes, count, is_used in zip(pool.pairs, known, pool[is_ready].had().used(), strict=True):
        is_ready &= (nodes < count) | is_used[nodes]
    rows.rows = pool[is_ready]
    if is_ready.all():
        return None
    left = SourceRows(pool[~is_ready], rows.user_ids, rows.item_ids)
    left.renumber()
    rows.notes.append(
        f"Holding back {counted(len(left), 'row')} until their user and item have enough others."
    )
    return left
