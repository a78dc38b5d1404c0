"""A past, and what came next."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from tvdiff_pyg.interactions.log import Interactions
from tvdiff_pyg.interactions.sorting import Mask

if TYPE_CHECKING:
    from tvdiff_pyg.interactions.history import History


@dataclass(frozen=True, eq=False)
class Window:
    """The rows that a model is built from, and those that it is judged on."""

    past: Interactions
    later: Interactions

    @classmethod
    def cut(cls, rows: Interactions, is_later: Mask) -> Self:
        """By a mask of the rows' log. Each side is settled by its own returns alone."""
        log, start = rows.log, len(is_later) - int(is_later.sum())
        if is_later[start:].all():  # as in most cuts by time, which then copy nothing
            return cls(log[:start].settled(), log[start:].settled())
        return cls(log[~is_later].settled(), log[is_later].settled())

    @cached_property
    def known(self) -> Interactions:
        """The past's distinct pairs."""
        return self.past if self.past.is_plain else self.past.merged()

    @cached_property
    def fresh(self) -> Interactions:
        """The later distinct pairs. Without repeats, not those that the past has had."""
        pairs = self.later.merged()
        if self.past.repeats:
            return pairs
        return pairs[
            ~pairs.among(self.known if self.past.settled_from is None else self.past.had())
        ]

    @cached_property
    def wanted(self) -> Interactions:
        """The pairs to predict: the fresh ones, but no guest's."""
        guests = self.later.guests
        return self.fresh if guests is None else self.fresh[~guests[self.fresh.user]]

    @property
    def future(self) -> "History":
        """The wanted pairs as a matrix."""
        return self.wanted.history
