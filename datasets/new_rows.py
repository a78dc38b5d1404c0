"""Rows that come after a run was trained: reading them alike, and telling which are new."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.dropped_items import drop_items, items_to_drop
from tvdiff_pyg.datasets.files.ids import NULLS
from tvdiff_pyg.datasets.files.remembered import Remembered
from tvdiff_pyg.datasets.filters import drop_impossible_times
from tvdiff_pyg.datasets.joining import admit, join_orders, users_are_orders
from tvdiff_pyg.datasets.reading import column_warnings, read_source
from tvdiff_pyg.datasets.rows import REPEAT, SourceRows
from tvdiff_pyg.datasets.seen_rows import comparable, matched, on_the_clock_of, require_same_zone
from tvdiff_pyg.datasets.swapped import require_unswapped
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.sorting import Integers, natural_order
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.text import counted, other_spelling, quoted

SEEN = "seen before"
_MANY_ITEMS = 20


class NewRows(NamedTuple):
    """``added`` and ``past`` number the run's ids first, and then the new ones."""

    added: SourceRows
    past: Interactions
    """The run's own rows: the very same, unless a guest's order has now found its customer."""
    waiting: SourceRows | None


def read_new_rows(
    source: Any,
    settings: Remembered,
    ids: Ids,
    past: Interactions,
    waiting: SourceRows | None,
    overlap: bool | None,
) -> NewRows:
    """The source's rows that the run lacks, in order, with the ``waiting`` ones that they let in.

    ``overlap`` says whether the source repeats rows of the run, where no time can tell.
    """
    name, rows = _read_alike(source, settings, ids, past)
    own = SourceRows(past.log, ids.users, ids.items)
    held = replace(waiting) if waiting else SourceRows(rows.rows[:0], [], [])
    rows.item_ids = _spelled_as(ids.items + held.item_ids, rows.item_ids, "item", rows.notes)
    if settings.layout == "baskets":
        _name_baskets(rows, own, held, settings.min_item_users > 1)
        overlap = True
    else:
        rows.user_ids = _spelled_as(ids.users + held.user_ids, rows.user_ids, "user", rows.notes)
        old = _row_counts(ids.users, past.user), _row_counts(ids.items, past.item)
        is_named = {"user_col", "item_col"} <= settings.given
        require_unswapped(old, (rows.user_ids, rows.item_ids), name, is_named)
    if len(rows.item_ids) >= _MANY_ITEMS and set(ids.items).isdisjoint(rows.item_ids):
        rows.notes.append(f"Warning: the run has none of the items in {name}. Check the columns.")

    _number_after(ids, own, held, rows)
    join_orders(own, held, rows)
    _drop_seen(rows, own.rows.followed_by(held.rows).log if held else own.rows, name, overlap)
    waiting = admit(rows, own.rows, held.rows, past.shape, settings)
    _number_after(ids, own, rows)
    is_same = np.array_equal(own.rows.user, past.log.user)
    return NewRows(rows, past if is_same else own.rows.settled(), waiting)


def _read_alike(
    source: Any, settings: Remembered, ids: Ids, past: Interactions
) -> tuple[str, SourceRows]:
    """The source's name, and its usable rows with the columns and the clock of the run's."""
    if settings.missing_ids is None:  # in a day's rows, too few to stand out
        nulls = ",".join(NULLS.difference(ids.users, ids.items))
        settings = settings.model_copy(update={"missing_ids": nulls})
    name, rows, _ = read_source(source, settings, ids.inferred.is_adjacency)
    of_a_whole_log = column_warnings(rows)  # In a day's rows it is no fault that no item recurs.
    rows.notes = [note for note in rows.notes if note not in of_a_whole_log]
    _require_like(past, rows, name)
    if past.timestamp is not None and (times := rows.rows.timestamp) is not None:
        rows.set(timestamp=on_the_clock_of(past.timestamp, times, name, settings.time_zone))
    drop_impossible_times(rows, np.inf if past.timestamp is None else past.now)
    drop_items(rows, items_to_drop(settings, rows.item_ids))
    if not len(rows):
        raise DataError(f"No row is left in {name}.{rows.account()}")
    if users_are_orders(rows.user_ids, rows.rows) and not users_are_orders(ids.users, past):
        raise DataError(
            f"The run's orders have users, and {name} has none. Export them too, and name their "
            f"column with {option('user_col')} or their table with {option('orders')}."
        )
    rows.set(ordered=past.ordered, repeats=past.repeats)
    rows.rows = rows.rows.sorted() if past.ordered else rows.rows
    if past.timestamp is None:
        rows.set(timestamp=None)
    return name, rows


def extended(known: list[str], others: Sequence[str]) -> list[str]:
    """The known ids, and then the new ones, in an order that no file has a say in."""
    return known + sorted({*others} - {*known}, key=natural_order)


def _require_like(past: Interactions, rows: SourceRows, name: str) -> None:
    if past.timestamp is not None and rows.rows.timestamp is None:
        raise DataError(
            f"The run's rows have times, and {name} has none. Export them too, or name their "
            f"column with {option('time_col')}."
        )
    if past.weight is not None and rows.rows.weight is None:
        raise DataError(f"The run's rows have weights, and {name} has none. Give a table of them.")
    if past.order_key is not None and rows.rows.order_key is None:
        raise DataError(
            f"The run's rows have orders, and {name} has none. Export them too, or name their "
            f"column with {option('order_col')}."
        )
    if past.weight is None and rows.rows.weight is not None:
        raise DataError(
            f"The run's rows have no weights, so new ones cannot: leave out {option('weight_col')} "
            f"and {option('event_weights')}, or train afresh."
        )


def _spelled_as(known: list[str], ids: list[str], noun: str, notes: list[str]) -> list[str]:
    """pandas writes 17850 as 17850.0 on a day when one id is missing."""
    old, own = set(known), set(ids)
    respelled = {
        id_: other
        for id_ in own - old
        if (other := other_spelling(id_)) in old and other not in own
    }
    if respelled:
        example = " as ".join(map(quoted, min(respelled.items())))
        notes.append(f"Read {counted(len(respelled), noun)} in the run's spelling: {example}.")
    return list(map(respelled.get, ids, ids))


def _name_baskets(rows: SourceRows, own: SourceRows, held: SourceRows, by_known: bool) -> None:
    """A basket's id is only its line, so it is known by its items, or else gets the next number.

    With ``by_known``, the run may have lost a basket's rare items.
    """
    owners = defaultdict(list)
    for user, items in _baskets(own, held).items():
        owners[items].append(user)
    number = max((int(id_) for id_ in own.user_ids + held.user_ids if id_.isdecimal()), default=0)
    known, names = set(own.item_ids), {}
    for line, items in _baskets(rows).items():
        if alike := owners[items] or owners[items & known if by_known else items]:
            names[line] = alike.pop(0)
        else:
            names[line] = str(number := number + 1)
    rows.user_ids = [names.get(line, "") for line in rows.user_ids]


def _baskets(*sources: SourceRows) -> dict[str, frozenset[str]]:
    baskets = defaultdict(set)
    for source in sources:
        for user, item in source.rows.pairs.T.tolist():
            baskets[source.user_ids[user]].add(source.item_ids[item])
    return {user: frozenset(basket) for user, basket in baskets.items()}


def _number_after(ids: Ids, *sources: SourceRows) -> None:
    users: list[str] = []
    items: list[str] = []
    for source in sources:
        has_user, has_item = source.rows.used()
        users += compress(source.user_ids, has_user)
        items += compress(source.item_ids, has_item)
    users, items = extended(ids.users, users), extended(ids.items, items)
    for source in sources:
        source.adopt_ids(users, items)


def _row_counts(ids: list[str], nodes: Integers) -> dict[str, int]:
    return dict(zip(ids, np.bincount(nodes, minlength=len(ids)).tolist(), strict=True))


def _drop_seen(rows: SourceRows, past: Interactions, name: str, overlap: bool | None) -> None:
    """A row is its pair with its time and weight, and may be new only where it comes more often."""
    later = rows.rows
    if past.is_plain and past.quantity is None and later.quantity is None:
        rows.drop(later.among(past), SEEN)
        count, rows.rows = len(rows), rows.rows.merged()
        rows.dropped[REPEAT] += count - len(rows)
        return
    old: list[NDArray[Any]] = [past.keys()]
    new: list[NDArray[Any]] = [later.keys()]
    if past.timestamp is not None and later.timestamp is not None:
        for columns, times in zip(
            (old, new), comparable(past.timestamp, later.timestamp), strict=True
        ):
            columns.append(times)
    for columns, log in ((old, past), (new, later)):
        columns += [log.columns[key] for key in ("weight", "order_key") if key in past.columns]
        columns.append(np.sign(log.columns.get("quantity", np.ones(len(log)))))
    is_seen = matched(old, new)
    if past.timestamp is not None:
        require_same_zone((old[0], old[1]), (new[0][~is_seen], new[1][~is_seen]), name)
    elif overlap is False:
        return
    elif (
        not overlap
        and (past.repeats or later.weight is not None)
        and later.order_key is None
        and 0 < is_seen.sum() < len(past)
    ):
        raise DataError(
            f"The run has no times, so {counted(int(is_seen.sum()), 'row')} of {name} may be old "
            f"or may be repeat purchases. Give {option('overlap', False)} if every row is new, or "
            f"{option('overlap', True)} to leave out those that equal old ones."
        )
    rows.drop(is_seen, SEEN)
