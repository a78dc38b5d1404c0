"""Whose each order is, and when it was made."""

from contextlib import suppress
from pathlib import Path
from zlib import crc32

import numpy as np

from tvdiff_pyg.datasets.catalogue.features import rows_of
from tvdiff_pyg.datasets.files.sources import read_files
from tvdiff_pyg.datasets.rows import GUEST, SourceRows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.sorting import Integers
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.data import OFF
from tvdiff_pyg.text import listed, quoted

_OF_THE_LINES = ("orders", "min_rating", "weight_col", "event_weights", "title_col", "item_sep")
_WEEK = 7 * 24 * 3600


def resolve_orders(source: SourceRows, settings: DataSettings) -> None:
    """Give each row a user and its order's lasting key. With no times, put the orders in turn."""
    has_users = source.user_ids != source.order_ids
    if has_users and not settings.order_col and _last_too_long(source.rows):
        source.notes.append(
            f"Ignored column {quoted(str(source.order_column))}: many of its values last over a "
            f"week, so they are no orders. If they are, name it with {option('order_col')}."
        )
        source.order_ids = []
        source.drop(source.rows.user < 0, "no user")
    if not source.order_ids:
        source.set(order_key=None)
        return
    turns = _numbers(source.order_ids)
    if settings.orders:
        turns = _join(source, settings, turns)
    elif not has_users:
        turns = None
    _name_guests(source)
    assert source.rows.order_key is not None
    if source.rows.timestamp is None and turns is not None:
        source.keep(turns[source.rows.order_key].argsort(kind="stable"))
    code, times = source.rows.order_key, source.rows.timestamp
    keys = np.array([crc32(id_.encode()) for id_ in source.order_ids], np.uint32).view(np.int32)
    # A user's rows that name no order are one if they share a moment.
    moments = 0 if times is None else np.nan_to_num(times % 2**31).astype(np.int32)
    source.set(order_key=np.where(code < 0, moments, keys[code]).astype(np.int32))
    source.order_ids = []


def _last_too_long(rows: Interactions) -> bool:
    """As a cookie does, or a filler such as ``(not set)``. A split would move them whole."""
    if rows.order_key is None or rows.timestamp is None or rows.order is None:
        return False
    starts = np.full(rows.order.max(initial=0) + 1, np.inf)
    np.fmin.at(starts, rows.order, rows.timestamp)
    is_late = (rows.timestamp - starts[rows.order] > _WEEK) & (rows.order_key >= 0)
    return bool(is_late.sum() > max(len(rows) / 10, 20))


def _numbers(ids: list[str]) -> Integers | None:
    """Order ids that are all numbers rise with time. Others come as the file has them."""
    is_counted = all(id_.isdecimal() and len(id_) < 19 for id_ in ids)
    return np.array([*map(int, ids)]) if is_counted else None


def _name_guests(source: SourceRows) -> None:
    """A row with no user is that of its order's one customer, or else of a guest."""
    user, code = source.rows.user, source.rows.order_key
    assert code is not None
    if not (is_missing := user < 0).any():
        return
    known, orders = ~is_missing & (code >= 0), len(source.order_ids)
    owner = np.full(orders, -1, user.dtype)
    owner[code[known]] = user[known]
    shared = code[known][owner[code[known]] != user[known]]
    guests = np.flatnonzero(owner < 0)
    owner[guests], owner[shared] = len(source.user_ids) + np.arange(len(guests)), -1
    source.user_ids = source.user_ids + [GUEST + source.order_ids[order] for order in guests]
    pairs = np.stack([np.where(is_missing, owner[code], user), source.rows.item])
    source.set(pairs=pairs, shape=(len(source.user_ids), len(source.item_ids)))
    source.drop(source.rows.user < 0, "no user")


def _join(lines: SourceRows, settings: DataSettings, turns: Integers | None) -> Integers | None:
    """Take the users and times from the file of orders, and return each order's turn."""
    key = str(lines.order_column)
    try:
        orders = _read_orders(settings, key, key)
    except DataError as error:
        try:
            orders = _read_orders(settings, key := "id", key)
        except DataError:
            raise error from None
    row = _row_of_each(lines.order_ids, orders)
    if (row < 0).all():
        raise DataError(
            f"{settings.orders} shares no order with the lines: it has {listed(orders.item_ids, 3)}"
            f", and they have {listed(lines.order_ids, 3)}."
        )
    lines.drop(row[lines.rows.order_key] < 0, "order not in the file of orders")
    own, times = row[lines.rows.order_key], orders.rows.timestamp
    lines.user_ids, lines.date_order = orders.user_ids, orders.date_order
    lines.set(
        pairs=np.stack([orders.rows.user[own], lines.rows.item]),
        shape=(len(lines.user_ids), len(lines.item_ids)),
        timestamp=None if times is None else times[own],
    )
    lines.notes.append(f"Took each order's user{' and time' * (times is not None)} from its file.")
    if times is None:
        with suppress(DataError):  # Where each customer counts their orders, the ids tell nothing.
            counts = _read_orders(settings, key, "order_number")
            if (numbers := _numbers(counts.order_ids)) is not None:
                return numbers[counts.rows.order_key][_row_of_each(lines.order_ids, counts)]
    return turns


def _read_orders(settings: DataSettings, key: str, order_col: str) -> SourceRows:
    """As rows whose items are the orders' ids."""
    path = Path(str(settings.orders)).expanduser()
    columns = {"item_col": key, "order_col": order_col, "rating_col": OFF, "event_col": OFF}
    own = settings.model_copy(update=dict.fromkeys(_OF_THE_LINES) | columns)
    return read_files(str(path), [path], own)


def _row_of_each(order_ids: list[str], orders: SourceRows) -> Integers:
    """-1 for an order that has none, and once more at the end."""
    rows = np.full(len(orders.item_ids) + 1, -1)
    rows[orders.rows.item] = np.arange(len(orders))
    return rows[[*rows_of(order_ids, orders.item_ids), -1]]
