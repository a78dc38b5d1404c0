"""Interactions on their way from a source to a graph, with an account of those left out."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]


@dataclass
class Interactions:
    """Rows of ``pairs`` number the two lists of ids. Every step works in place, to spare memory."""

    user_ids: list[str]
    item_ids: list[str]
    pairs: Integers
    """``[2, rows]``"""
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    times: NDArray[np.float64] | None = None
    titles: dict[str, str] | None = None
    numbered: bool = False
    """Whether the source numbers its own users and items, so that their order is to be kept."""
    is_adjacency: bool = False
    """Whether the source was an adjacency list, as its test file then is too."""

    def __len__(self) -> int:
        return int(self.pairs.shape[1])

    def keys(self) -> NDArray[np.int64]:
        """One number for each pair, ordered by user and then item."""
        keys: NDArray[np.int64] = self.pairs[0].astype(np.int64) * len(self.item_ids)
        keys += self.pairs[1]
        return keys

    def drop(self, unwanted: Mask, reason: str) -> None:
        if count := int(unwanted.sum()):
            self.dropped[reason] += count
            self._take(~unwanted)

    def keep_rated(self, ratings: NDArray[np.float64], least: float) -> None:
        missing = np.isnan(ratings)
        self.drop(missing, "no rating")
        self.drop(ratings[~missing] < least, f"rating below {least:g}")

    def merge_repeats(self) -> None:
        """Sort the pairs and keep each once, at its earliest time."""
        keys = self.keys()
        order = np.argsort(keys) if self.times is None else np.lexsort((self.times, keys))
        self._take(order)
        self.drop(np.diff(keys[order], prepend=-1) == 0, "repeat of a pair")

    def keep_core(self, min_user_items: int, min_item_users: int) -> None:
        """Drop sparse users and items in turn, until those that remain meet both minimums."""
        reasons = (
            (min_user_items, f"user with fewer than {min_user_items} items"),
            (min_item_users, f"item with fewer than {min_item_users} users"),
        )
        before = None
        while before != len(self):
            before = len(self)
            for side, (least, reason) in enumerate(reasons):
                nodes = self.pairs[side]
                self.drop((np.bincount(nodes) < least)[nodes], reason)

    def renumber(self) -> None:
        """Forget ids with no pair, and sort the rest so that the order of rows has no effect."""
        for nodes, ids in zip(self.pairs, (self.user_ids, self.item_ids), strict=True):
            used = np.flatnonzero(np.bincount(nodes)).tolist()
            if not self.numbered:
                used.sort(key=[_natural(id_) for id_ in ids].__getitem__)
            numbers = np.empty(len(ids), nodes.dtype)
            numbers[used] = np.arange(len(used))
            nodes[:] = numbers[nodes]
            ids[:] = [ids[number] for number in used]

    def adopt_ids(self, other: "Interactions") -> None:
        """Take on another's numbering, and drop the pairs that it has no number for."""
        sides = ((self.user_ids, other.user_ids), (self.item_ids, other.item_ids))
        for nodes, (ids, known) in zip(self.pairs, sides, strict=True):
            numbers = {id_: number for number, id_ in enumerate(known)}
            nodes[:] = np.array([numbers.get(id_, -1) for id_ in ids], nodes.dtype)[nodes]
        self.user_ids, self.item_ids = other.user_ids, other.item_ids
        self.drop(self.pairs.min(axis=0) < 0, "unseen user or item")

    def _take(self, rows: Mask | Integers) -> None:
        self.pairs = self.pairs[:, rows]
        if self.times is not None:
            self.times = self.times[rows]


def _natural(id_: str) -> tuple[float, str]:
    """Puts 9 before 10, and numbers before words."""
    return len(id_) if id_.isdecimal() else np.inf, id_
