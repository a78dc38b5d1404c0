"""A block of histories, in the forms that the signals read."""

from functools import cached_property
from typing import Any

import numpy as np

from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.ranking.links import Floats, Links
from tvdiff_pyg.ranking.past import Facts, decay

_MOST_SEEDS, _MOST_OWN = 300, 2000
_STEP_SCALES = {"last": 0.3, "last_few": 2.0, "last_dozen": 12.0}
_AGE_SCALES = {"lately": 0.02, "this_season": 0.15}


class Query:
    """What is asked of the pipeline.

    Args:
        facts: Those of the index.
        histories: Each row's items.
        count: How many candidates each row gets.

    Attributes:
        latest: The histories, cut to the items that are read.
        seeds: The same as links, with their weights.
        is_open: Whether each row has an open order.
        barred: The items that are no candidates.
        found: What a signal keeps, under its name, between its offers and its columns.
    """

    def __init__(self, facts: Facts, histories: Histories, count: int) -> None:
        histories = histories.among_first(facts.num_items)  # Some may have come after the index.
        self.facts, self.histories, self.count = facts, histories, count
        self.num_rows, self.latest = histories.num_rows, histories.first(_MOST_SEEDS)
        self.seeds, self.barred = self.links(self.latest), self.links(histories)
        self.is_open = np.zeros(self.num_rows, bool)
        if facts.has_orders and histories.in_cart.any():
            self.is_open = self.cart.degree > 0
        if facts.repeats:
            self.barred = self.barred._replace(start=np.zeros_like(histories.start))
        elif self.is_open.any():  # An order may well hold what its customer has bought before.
            self.barred = self.barred.keep(histories.in_cart | ~self.is_open[histories.row])
        self.found: dict[str, Any] = {}

    def links(self, histories: Histories) -> Links:
        return Links(
            histories.start, histories.item, histories.weight[:, None], self.facts.num_items
        )

    @cached_property
    def own(self) -> Histories:
        """More of each history, for the signals that look an item up in it."""
        return self.histories.first(_MOST_OWN)

    @cached_property
    def cart(self) -> Links:
        """The seeds that came with the request, each with a weight of 1."""
        cart = self.seeds.keep(self.latest.in_cart)
        return cart.with_value(np.ones_like(cart.value))

    @cached_property
    def fades(self) -> tuple[str, ...]:
        """The names of the weights of :attr:`faded`."""
        return ("all", *[*_STEP_SCALES] * self.facts.ordered, *[*_AGE_SCALES] * self.facts.timed)

    @cached_property
    def faded(self) -> Links:
        """The seeds with their plain weights, and with weights that fade by steps and by age."""
        return self.seeds.with_value(self.seeds.value * self.fading(self.latest))

    @cached_property
    def recent(self) -> Links:
        """The seeds, each divided by its place from the latest."""
        return self.seeds.with_value(self.latest.weight / (1 + self.latest.steps_back))

    def fading(self, histories: Histories) -> Floats:
        """``[entries, fades]``: how much each entry still counts."""
        columns = [np.ones((len(histories.item), 1), np.float32)]
        if self.facts.ordered:
            columns.append(decay(histories.steps_back[:, None], np.array([*_STEP_SCALES.values()])))
        if self.facts.timed:
            age = self.facts.age(histories.time)
            columns.append(decay(age[:, None], np.array([*_AGE_SCALES.values()])))
        return np.concatenate(columns, 1)
