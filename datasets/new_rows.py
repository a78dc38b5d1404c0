"""Rows that come after a run was trained: reading them alike, and telling which are new."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files.ids import NULLS
from tvdiff_pyg.datasets.files.remembered import Remembered
from tvdiff_pyg.datasets.filters import core, drop_impossible_times, minimums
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


def read_new_rows(
    source: Any, settings: Remembered, ids: Ids, past: Interactions, overlap: bool | None
) -> SourceRows:
    """The source's rows that ``past`` lacks, in order. New ids are numbered after the old.

    ``overlap`` says whether the source repeats rows of the run, where no time can tell.
    """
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
    if not len(rows):
        raise DataError(f"No row is left in {name}.{rows.account()}")
    rows.set(ordered=past.ordered, repeats=past.repeats)
    rows.rows = rows.rows.sorted() if past.ordered else rows.rows
    if past.timestamp is None:
        rows.set(timestamp=None)

    rows.item_ids = _spelled_as(ids.items, rows.item_ids, "item", rows.notes)
    if settings.layout == "baskets":
        _name_baskets(rows, ids, past, settings.min_item_users > 1)
        overlap = True
    else:
        rows.user_ids = _spelled_as(ids.users, rows.user_ids, "user", rows.notes)
        old = _row_counts(ids.users, past.user), _row_counts(ids.items, past.item)
        is_named = {"user_col", "item_col"} <= settings.given
        require_unswapped(old, (rows.user_ids, rows.item_ids), name, is_named)
    if len(rows.item_ids) >= _MANY_ITEMS and set(ids.items).isdisjoint(rows.item_ids):
        rows.notes.append(f"Warning: the run has none of the items in {name}. Check the columns.")

    _number_after(ids, rows)
    _drop_seen(rows, past.log, name, overlap)
    if settings.has_minimums:
        _keep_core(rows, past, settings)
        _number_after(ids, rows)
    return rows


def no_rows(ids: Ids, past: Interactions) -> SourceRows:
    """With the columns of the run's."""
    return SourceRows(past[:0], ids.users.copy(), ids.items.copy())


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


def _name_baskets(rows: SourceRows, ids: Ids, past: Interactions, lacks_rare_items: bool) -> None:
    """A basket's id is only its line, so it is known by its items, or else gets the next number."""
    old = _baskets(past.user.tolist(), [ids.items[item] for item in past.item.tolist()])
    owners = defaultdict(list)
    for user, items in old.items():
        owners[items].append(ids.users[user])
    number = max((int(id_) for id_ in ids.users if id_.isdecimal()), default=0)
    users, columns = rows.rows.pairs.tolist()
    known = set(ids.items)
    for user, items in _baskets(users, [rows.item_ids[item] for item in columns]).items():
        if alike := owners[items & known if lacks_rare_items else items]:
            rows.user_ids[user] = alike.pop(0)
        else:
            number += 1
            rows.user_ids[user] = str(number)


def _baskets(users: list[int], items: list[str]) -> dict[int, frozenset[str]]:
    baskets = defaultdict(set)
    for user, item in zip(users, items, strict=True):
        baskets[user].add(item)
    return {user: frozenset(basket) for user, basket in baskets.items()}


def _number_after(ids: Ids, rows: SourceRows) -> None:
    users, items = (
        extended(known, [own[node] for node in np.unique(nodes)])
        for known, own, nodes in zip(
            (ids.users, ids.items), (rows.user_ids, rows.item_ids), rows.rows.pairs, strict=True
        )
    )
    rows.adopt_ids(users, items)


def _row_counts(ids: list[str], nodes: Integers) -> dict[str, int]:
    return dict(zip(ids, np.bincount(nodes, minlength=len(ids)).tolist(), strict=True))


def _drop_seen(rows: SourceRows, past: Interactions, name: str, overlap: bool | None) -> None:
    """A row is its pair with its time and weight, and may be new only where it comes more often."""
    past, later = past.resized(rows.rows.shape), rows.rows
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


def _keep_core(rows: SourceRows, past: Interactions, settings: Remembered) -> None:
    """The minimum counts apply to the old and the new rows together. No old row is dropped."""
    *kept, _ = core(past.resized(rows.rows.shape).followed_by(rows.rows).log, settings)
    for side, (least, reason) in enumerate(minimums(settings)):
        if least > 1:
            rows.drop(~kept[side][rows.rows.pairs[side]], reason)
