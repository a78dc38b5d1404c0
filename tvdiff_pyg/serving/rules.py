"""A request's rules, checked against a run and turned into its row numbers."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.catalogue import Column
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.request import Request, Rules, UserRules
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Mask
from tvdiff_pyg.settings.base import unknown
from tvdiff_pyg.text import listed


class CheckedRules:
    """What all the lists of one request share. With no rule given, nothing here is computed.

    Attributes:
        tiers: Masks of the items that may be listed, of which each goes before the next. None
            stands for every item.
        factors: What each item's rank is divided by, and ``most_factor`` the largest of these.
    """

    def __init__(self, run: ServedRun, request: Request) -> None:
        rules, for_users = request.rules, request.kind == "recommend"
        names = (UserRules if for_users else Rules).__annotations__
        if misspelt := rules.keys() - names.keys():
            raise unknown("keyword", min(misspelt), names)
        self.k = whole_number(request.k)
        self.offset = whole_number(rules.get("offset", 0), "The offset", least=0)
        self.hides_cart = not rules.get("include_seen")
        self.hides_seen = hides_seen(run, not self.hides_cart, rules.get("exclude_seen", False))
        # An order may well hold what its customer has bought before.
        self.completes_orders = run.model.has_orders and not rules.get("exclude_seen")
        self.allowed = allowed = _allowed(run, rules)
        self.tiers = [allowed]
        if not for_users and (dead := run.dead_items) is not None:
            self.tiers = [tier if allowed is None else tier & allowed for tier in (~dead, dead)]
        self.caps = {
            column: whole_number(most, f"The limit for column {column.name!r}")
            for column, most in _by_column(run, rules, "max_per")
        }
        self.factors = _factors(run, _by_column(run, rules, "boost"))
        self.most_factor = 1.0 if self.factors is None else float(self.factors.max())
        self.pins = [] if rules.get("pin") is None else _pins(run, rules["pin"], allowed)
        self.diversity = rules.get("diversity", 0.0)
        if not isinstance(self.diversity, float | Real) or not 0 <= float(self.diversity) <= 1:
            raise SettingsError(f"The diversity must be from 0 to 1; got {self.diversity!r:.80}.")


def whole_number(number: int, name: str = "k", least: int = 1) -> int:
    if not isinstance(number, int | Integral) or int(number) < least:
        raise SettingsError(f"{name} must be a whole number from {least}; got {number!r}.")
    return int(number)


def hides_seen(run: ServedRun, include_seen: bool, exclude_seen: bool) -> bool:
    """Unless a request says, only a run that was trained for repeats offers what a user has."""
    if include_seen and exclude_seen:
        raise SettingsError(
            f"Give {option('include_seen', True)} or {option('exclude_seen', True)}, not both."
        )
    return exclude_seen or not (include_seen or run.repeats)


def _allowed(run: ServedRun, rules: Mapping[str, Any]) -> Mask | None:
    masks = [column.matching(wanted) for column, wanted in _by_column(run, rules, "where")]
    if (own := run.items.mask(rules.get("allow"), rules.get("deny"))) is not None:
        masks.append(own)
    allowed = run.permitted if rules.get("include_unavailable") else run.on_offer
    for mask in masks:
        allowed = mask if allowed is None else allowed & mask
    return allowed


def _factors(run: ServedRun, boosts: list[tuple[Column, Any]]) -> NDArray[np.float64] | None:
    if not boosts:
        return None
    factors = np.ones(len(run.items.ids))
    for column, by_value in boosts:
        if not isinstance(by_value, Mapping):
            raise SettingsError("boost= takes factors by value, as in {'brand': {'Acme': 1.5}}.")
        for value, factor in by_value.items():
            if not isinstance(factor, Real) or not 0 < float(factor) < math.inf:
                raise SettingsError(f"A boost's factor is a number above 0; got {factor!r:.80}.")
            factors[column.items_with(value)] *= float(factor)
    return factors.clip(1e-30, 1e30, out=factors)


def _pins(run: ServedRun, pins: Any, allowed: Mask | None) -> list[int]:
    rows = run.items.known_rows(pins, "the pins")
    if barred := [run.items.ids[row] for row in rows if allowed is not None and not allowed[row]]:
        warn(f"Did not pin {listed(barred)}, which the stock or a filter leaves out.")
    return [row for row in rows if allowed is None or allowed[row]]


def _by_column(run: ServedRun, rules: Mapping[str, Any], name: str) -> list[tuple[Column, Any]]:
    if (given := rules.get(name)) is None:
        return []
    if not isinstance(given, Mapping):
        raise SettingsError(f"{name}= takes a dict by column name; got {given!r:.80}.")
    return [(run.catalogue.column(column), value) for column, value in given.items()]
