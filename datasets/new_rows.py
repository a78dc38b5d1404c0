"""Rows that come after a run was trained: reading them alike, and telling which are new."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from tvdiff_pyg.datasets.cutting import drop_unusable
from tvdiff_pyg.datasets.files.ids import NULLS
from tvdiff_pyg.datasets.files.remembered import Remembered
from tvdiff_pyg.datasets.load import read_source
from tvdiff_pyg.datasets.prepare import column_warnings
from tvdiff_pyg.datasets.rows import Rows, minimums
from tvdiff_pyg.datasets.seen_rows import comparable, matched, on_the_clock_of, require_same_zone
from tvdiff_pyg.datasets.sorting import natural_order
from tvdiff_pyg.datasets.swapped import require_unswapped
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.text import counted, other_spelling, quoted

SEEN = "seen before"
_MANY_ITEMS = 20


def read_new_rows(
    source: Any, settings: Remembered, ids: Ids, past: Interactions, overlap: bool | None
) -> Rows:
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
    if past.time is not None and rows.times is not None:
        rows.times = on_the_clock_of(past.time.numpy(), rows.times, name, settings.time_zone)
    drop_unusable(rows, np.inf if past.time is None else past.now)
    if not len(rows):
        raise DataError(f"No row is left in {name}.{rows.account()}")
    if rows.times is not None:
        rows.keep(rows.times.argsort(kind="stable"))
    if past.time is None:
        rows.times = None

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
    _drop_seen(rows, past, name, overlap)
    if settings.min_user_items > 1 or settings.min_item_users > 1:
        _keep_core(rows, past, settings)
        _number_after(ids, rows)
    return rows


def no_rows(ids: Ids, past: Interactions) -> Rows:
    """With the columns of the run's."""
    times, weights = (None if c is None else c[:0].numpy() for c in (past.time, past.edge_weight))
    pairs = np.empty((2, 0), np.int64)
    return Rows(ids.users.copy(), ids.items.copy(), pairs, times=times, weights=weights)


def extended(known: list[str], others: Sequence[str]) -> list[str]:
    """The known ids, and then the new ones, in an order that no file has a say in."""
    return known + sorted({*others} - {*known}, key=natural_order)


def _require_like(past: Interactions, rows: Rows, name: str) -> None:
    if past.time is not None and rows.times is None:
        raise DataError(
            f"The run's rows have times, and {name} has none. Export them too, or name their "
            f"column with {option('time_col')}."
        )
    if past.edge_weight is not None and rows.weights is None:
        raise DataError(f"The run's rows have weights, and {name} has none. Give a table of them.")
    if past.edge_weight is None and rows.weights is not None:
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


def _name_baskets(rows: Rows, ids: Ids, past: Interactions, lacks_rare_items: bool) -> None:
    """A basket's id is only its line, so it is known by its items, or else gets the next number."""
    old = _baskets(past.user.tolist(), [ids.items[item] for item in past.item.tolist()])
    owners = defaultdict(list)
    for user, items in old.items():
        owners[items].append(ids.users[user])
    number = max((int(id_) for id_ in ids.users if id_.isdecimal()), default=0)
    users, columns = rows.pairs.tolist()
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


def _number_after(ids: Ids, rows: Rows) -> None:
    users, items = (
        extended(known, [own[node] for node in np.unique(nodes)])
        for known, own, nodes in zip(
            (ids.users, ids.items), (rows.user_ids, rows.item_ids), rows.pairs, strict=True
        )
    )
    rows.adopt_ids(users, items)


def _row_counts(ids: list[str], nodes: Tensor) -> dict[str, int]:
    return dict(zip(ids, nodes.bincount(minlength=len(ids)).tolist(), strict=True))


def _drop_seen(rows: Rows, past: Interactions, name: str, overlap: bool | None) -> None:
    """A row is its pair with its time and weight, and may be new only where it comes more often."""
    old = [past.user.numpy() * len(rows.item_ids) + past.item.numpy()]
    new: list[NDArray[Any]] = [rows.keys()]
    if past.is_plain:
        rows.drop(np.isin(new[0], old[0]), SEEN)
        rows.merge_repeats()
        return
    if past.time is not None and rows.times is not None:
        for columns, times in zip(
            (old, new), comparable(past.time.numpy(), rows.times), strict=True
        ):
            columns.append(times)
    if past.edge_weight is not None and rows.weights is not None:
        old.append(past.edge_weight.numpy())
        new.append(rows.weights)
    is_seen = matched(old, new)
    if past.time is not None:
        require_same_zone((old[0], old[1]), (new[0][~is_seen], new[1][~is_seen]), name)
    elif overlap is False:
        return
    elif (
        not overlap and (past.repeats or rows.weights is not None) and 0 < is_seen.sum() < len(past)
    ):
        raise DataError(
            f"The run has no times, so {counted(int(is_seen.sum()), 'row')} of {name} may be old "
            f"or may be repeat purchases. Give {option('overlap', False)} if every row is new, or "
            f"{option('overlap', True)} to leave out those that equal old ones."
        )
    rows.drop(is_seen, SEEN)


def _keep_core(rows: Rows, past: Interactions, settings: Remembered) -> None:
    """The minimum counts apply to the old and the new rows together. No old row is dropped."""
    pairs = np.concatenate([past.edge_index.numpy(), rows.pairs], axis=1)
    core = Rows(rows.user_ids, rows.item_ids, pairs).distinct()
    counts = (settings.min_user_items, settings.min_item_users)
    core.keep_core(*counts)
    for side, (least, reason) in enumerate(minimums(*counts)):
        if least > 1:
            rows.drop(~np.isin(rows.pairs[side], core.pairs[side]), reason)
