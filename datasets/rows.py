"""Rows under their source's own ids, with an account of those that were left out."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.sorting import Integers, Mask, natural_order, sorted_numbers
from tvdiff_pyg.text import counted

GUEST = "guest:"
"""With an order's id after it, this is the user of an order that has no customer."""
REPEAT = "repeat of a pair"


@dataclass
class SourceRows:
    """``rows`` is a log that numbers the two lists of ids. Each step replaces it."""

    rows: Interactions
    user_ids: list[str]
    item_ids: list[str]
    dropped: Counter[str] = field(default_factory=Counter)
    """Returns and dislikes count here from the start, though they stay in the log."""
    notes: list[str] = field(default_factory=list)
    titles: dict[str, str] | None = None
    order_ids: list[str] = field(default_factory=list)
    """Until the orders are resolved, a row's ``order_key`` is a place in this list, or -1."""
    order_column: str | None = None
    numbered: bool = False
    """Whether the source numbers its own users and items, so that their order is to be kept."""
    is_adjacency: bool = False
    """Whether the source was an adjacency list, as its test file then is too."""
    date_order: str | None = None
    """The order in which day, month and year were read, if the source settled one."""
    item_order: Callable[[str], Any] = natural_order
    """The key by which items are numbered."""

    @classmethod
    def of(cls, user_ids: list[str], item_ids: list[str], pairs: Integers, **about: Any) -> Self:
        return cls(Interactions(pairs, (len(user_ids), len(item_ids))), user_ids, item_ids, **about)

    def __len__(self) -> int:
        return len(self.rows)

    def set(self, **fields: Any) -> None:
        """Give the rows these columns or flags."""
        self.rows = replace(self.rows, **fields)

    def count(self, marked: Mask | None = None) -> int:
        """How many rows, or of these rows, are neither returns nor dislikes."""
        marked = np.ones(len(self), bool) if marked is None else marked
        quantity = self.rows.quantity
        return int((marked if quantity is None else marked & (quantity > 0)).sum())

    def keep(self, rows: Mask | Integers) -> None:
        """Leave only these rows, without counting the others."""
        self.rows = self.rows[rows]

    def drop(self, marked: Mask, reason: str) -> None:
        if marked.any():
            self.dropped[reason] += self.count(marked)
            self.keep(~marked)

    def account(self) -> str:
        """Sentences for an error that the dropped rows may explain."""
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in (+self.dropped).items())
        if not reasons:
            return ""
        dropped = self.dropped.total()
        share = f"{dropped:,} of the {counted(dropped + self.count(), 'row')}"
        verb = "was" if dropped == 1 else "were"
        subject = f"{share} {verb}" if self.count() else "Every row was"
        return f" {subject} dropped: {reasons}. Check the columns and the filters."

    def renumber(self) -> None:
        """Forget ids with no row, and sort the rest so that the order of rows has no effect."""
        sides = ((self.user_ids, natural_order), (self.item_ids, self.item_order))
        kept, numbers = [], []
        for is_used, (ids, key) in zip(self.rows.used(), sides, strict=True):
            used = np.flatnonzero(is_used).tolist()
            used = used if self.numbered else sorted_numbers(used, ids, key)
            numbers.append(np.empty(len(ids), np.int32))
            numbers[-1][used] = np.arange(len(used))
            kept.append([ids[number] for number in used])
        self._number(kept, numbers)

    def adopt_ids(self, user_ids: list[str], item_ids: list[str]) -> None:
        """Take on another numbering, and drop the rows that it has no number for."""
        numbers: list[Integers | None] = [None, None]
        for side, (ids, known) in enumerate(((self.user_ids, user_ids), (self.item_ids, item_ids))):
            if ids != known[: len(ids)]:
                places = {id_: number for number, id_ in enumerate(known)}
                numbers[side] = np.array([places.get(id_, -1) for id_ in ids], np.int32)
        self._number([user_ids.copy(), item_ids.copy()], numbers)
        self.drop(self.rows.pairs.min(axis=0) < 0, "unseen user or item")

    def _number(self, ids: list[list[str]], numbers: list[Any]) -> None:
        pairs, guests = self.rows.pairs, None
        if any(table is not None for table in numbers):
            pairs = pairs.astype(np.int32)
            for nodes, table in zip(pairs, numbers, strict=True):
                nodes[:] = nodes if table is None else table[nodes]
        self.user_ids, self.item_ids = ids
        if self.rows.order_key is not None:
            guests = np.array([id_.startswith(GUEST) for id_ in self.user_ids], bool)
            guests = guests if guests.any() else None
        self.set(pairs=pairs, shape=(len(self.user_ids), len(self.item_ids)), guests=guests)
