"""Interactions on their way from a source to a graph, with an account of those left out."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.datasets.sorting import (
    natural_order,
    order_of_times,
    sort_stably,
    sorted_numbers,
    starts_a_run,
)
from tvdiff_pyg.text import counted

Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]

REPEAT = "repeat of a pair"


def minimums(min_user_items: int, min_item_users: int) -> list[tuple[int, str]]:
    """For users and then items, the least degree and the reason for dropping those below it."""
    return [
        (min_user_items, f"user with fewer than {min_user_items} items"),
        (min_item_users, f"item with fewer than {min_item_users} users"),
    ]


@dataclass
class Rows:
    """Rows of ``pairs`` number the two lists of ids. Every step works in place, to spare memory."""

    user_ids: list[str]
    item_ids: list[str]
    pairs: Integers
    """``[2, rows]``"""
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    times: NDArray[np.float64] | None = None
    weights: NDArray[np.float32] | None = None
    quantities: NDArray[np.float32] | None = None
    """Below 0 for a return, and 0 for a row that says that the user does not want the item."""
    orders: Integers | None = None
    """Each row's place in ``order_ids``, or -1. A row with an order may have -1 as its user."""
    order_ids: list[str] = field(default_factory=list)
    order_column: str | None = None
    titles: dict[str, str] | None = None
    numbered: bool = False
    """Whether the source numbers its own users and items, so that their order is to be kept."""
    is_adjacency: bool = False
    """Whether the source was an adjacency list, as its test file then is too."""
    date_order: str | None = None
    """The order in which day, month and year were read, if the source settled one."""
    item_order: Callable[[str], Any] = natural_order
    """The key by which items are numbered."""

    def __len__(self) -> int:
        return int(self.pairs.shape[1])

    def __getitem__(self, rows: Mask | Integers) -> "Rows":
        """A copy of some rows, with an empty account."""
        part = self._alike()
        part.keep(rows)
        return part

    def _alike(self) -> "Rows":
        ids = {"user_ids": self.user_ids.copy(), "item_ids": self.item_ids.copy()}
        return replace(self, **ids, dropped=Counter(), notes=[])  # type: ignore[arg-type]

    def in_order(self) -> "Rows":
        """A copy that runs from the first time to the last. Equal times keep their order."""
        return self[np.arange(len(self)) if self.times is None else order_of_times(self.times)]

    def distinct(self) -> "Rows":
        """A copy with its repeats merged."""
        pairs = self._alike()
        pairs.merge_repeats()
        return pairs

    def account(self) -> str:
        """Sentences for an error that the dropped rows may explain."""
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in (+self.dropped).items())
        if not reasons:
            return ""
        dropped = self.dropped.total()
        verb = "was" if dropped == 1 else "were"
        return (
            f" {dropped:,} of the {counted(dropped + len(self), 'row')} {verb} dropped: {reasons}. "
            "Check the columns and the filters."
        )

    def keys(self) -> NDArray[np.int64]:
        """One number for each pair, ordered by user and then item."""
        keys: NDArray[np.int64] = self.pairs[0].astype(np.int64) * len(self.item_ids)
        keys += self.pairs[1]
        return keys

    def used(self) -> tuple[Mask, Mask]:
        """Which users, and which items, have a row."""
        users, items = np.zeros(len(self.user_ids), bool), np.zeros(len(self.item_ids), bool)
        users[self.pairs[0]] = items[self.pairs[1]] = True
        return users, items

    def among(self, others: "Rows") -> Mask:
        """Which rows have a pair of the others, whose ids are the same."""
        found = np.zeros(len(self), dtype=bool)
        if len(others):
            known, keys = others.keys(), self.keys()
            known.sort()
            order = sort_stably(keys)  # a search in order stays within the processor's cache
            found[order] = known.take(known.searchsorted(keys), mode="clip") == keys
        return found

    def drop(self, unwanted: Mask, reason: str) -> None:
        if count := int(unwanted.sum()):
            self.dropped[reason] += count
            self.keep(~unwanted)

    def keep_rated(self, ratings: NDArray[np.float64], least: float) -> None:
        missing = np.isnan(ratings)
        self.drop(missing, "no rating")
        self.drop(ratings[~missing] < least, f"rating below {least:g}")

    def keep_weighted(self) -> None:
        if self.weights is not None:
            self.drop(np.isnan(self.weights), "no weight")
            self.drop(self.weights < 0, "negative weight")
            self.drop(self.weights == 0, "weight of 0")

    def merge_repeats(self) -> None:
        """Sort the pairs and keep each once, at its earliest time and with its total weight."""
        keys, rows, dtype = self.keys(), len(self), self.pairs.dtype
        del self.pairs  # the keys hold the same, and this is when memory is at its peak
        if self.times is None and self.weights is None:
            keys.sort()
        else:
            order = sort_stably(keys)
            self._merge_values(order, starts_a_run(keys))
            del order
        keys = keys[starts_a_run(keys)]
        if repeats := rows - len(keys):
            self.dropped[REPEAT] += repeats
        self.pairs = np.empty((2, len(keys)), dtype)
        np.divmod(keys, len(self.item_ids), out=(self.pairs[0], self.pairs[1]), casting="unsafe")

    def _merge_values(self, order: Integers, is_first: Mask) -> None:
        firsts, repeats = order[is_first], np.flatnonzero(~is_first)
        merged_into = repeats - np.arange(1, len(repeats) + 1)
        if (times := self.times) is not None:
            self.times = times[firsts]
            np.fmin.at(self.times, merged_into, times[order[repeats]])
        if (weights := self.weights) is not None:
            totals = weights[firsts].astype(np.float64)
            np.add.at(totals, merged_into, weights[order[repeats]].astype(np.float64))
            self.weights = totals.astype(np.float32)

    def keep_core(self, min_user_items: int, min_item_users: int) -> None:
        """Drop sparse users and items in turn, until those that remain meet both minimums."""
        before = None
        while before != len(self):
            before = len(self)
            for side, (least, reason) in enumerate(minimums(min_user_items, min_item_users)):
                nodes = self.pairs[side]
                self.drop((np.bincount(nodes) < least)[nodes], reason)

    def renumber(self) -> None:
        """Forget ids with no pair, and sort the rest so that the order of rows has no effect."""
        sides = ((self.user_ids, natural_order), (self.item_ids, self.item_order))
        for nodes, is_used, (ids, key) in zip(self.pairs, self.used(), sides, strict=True):
            used = np.flatnonzero(is_used).tolist()
            if not self.numbered:
                used = sorted_numbers(used, ids, key)
            numbers = np.empty(len(ids), nodes.dtype)
            numbers[used] = np.arange(len(used))
            nodes[:] = numbers[nodes]
            ids[:] = [ids[number] for number in used]

    def adopt_ids(self, user_ids: list[str], item_ids: list[str]) -> None:
        """Take on another numbering, and drop the pairs that it has no number for."""
        sides = ((self.user_ids, user_ids), (self.item_ids, item_ids))
        for nodes, (ids, known) in zip(self.pairs, sides, strict=True):
            if ids != known[: len(ids)]:
                numbers = {id_: number for number, id_ in enumerate(known)}
                nodes[:] = np.array([numbers.get(id_, -1) for id_ in ids], nodes.dtype)[nodes]
        self.user_ids, self.item_ids = user_ids.copy(), item_ids.copy()
        self.drop(self.pairs.min(axis=0) < 0, "unseen user or item")

    def keep(self, rows: Mask | Integers) -> None:
        """Leave only these rows, without counting the others."""
        # Both are several times faster than indexing a matrix's columns.
        self.pairs = (
            self.pairs.compress(rows, 1) if rows.dtype == bool else self.pairs.take(rows, 1)
        )
        if self.times is not None:
            self.times = self.times[rows]
        if self.weights is not None:
            self.weights = self.weights[rows]
        if self.quantities is not None:
            self.quantities = self.quantities[rows]
        if self.orders is not None:
            self.orders = self.orders[rows]
