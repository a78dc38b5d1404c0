"""Items that come with a request: a new user's basket, or a known user's newest items."""

from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Real
from typing import NamedTuple

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.records import warn
from tvdiff_pyg.serving.request import IdOrIds
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import as_list
from tvdiff_pyg.text import counted

MOST_WEIGHT = 1e15


class Cart(NamedTuple):
    """Items' rows, with the latest last, and how much each counts."""

    items: Sequence[int] = ()
    weights: Sequence[float] = ()


def read_cart(
    run: ServedRun, items: IdOrIds | None, weights: Iterable[float] | None = None
) -> Cart:
    """The known items in order, with a warning about the others. A dict holds its own weights."""
    if isinstance(items, Mapping) and weights is None:
        weights = items.values()
    ids = run.items.spell(items)
    if isinstance(items, Set) and not hasattr(items, "mapping") and run.ordered and len(ids) > 1:
        warn("A set has no order, and this run reads a basket's. Pass a list, the latest last.")
    run.items.warn_of_unknown(ids, "the basket")
    if weights is not None and not run.model.weighted:
        warn(
            "Ignored the basket's weights, since this run was trained without any. Train with "
            f"{option('weight_col')} or {option('event_col')}."
        )
        weights = None
    values = [1.0] * len(ids) if weights is None else _checked(weights, len(ids))
    known = [at for at, id_ in enumerate(ids) if id_ in run.items.rows]
    return Cart([run.items.rows[ids[at]] for at in known], [values[at] for at in known])


def histories_with(run: ServedRun, users: Sequence[int], carts: Sequence[Cart]) -> Histories:
    """A row for each user, or an empty one for −1, with its cart after all that it holds.

    The result is what training would make of the same rows, had they just happened.
    """
    old = run.model.histories.select(users)
    if not any(cart.items for cart in carts):
        return old
    lines = [(row, *line) for row, cart in enumerate(carts) for line in zip(*cart, strict=True)]
    row, item, weight = zip(*(lines if run.ordered else sorted(lines)), strict=True)
    weighted = run.model.weighted
    added = Histories.of(row, item, len(users), None, weight if weighted else None)
    return old.with_carts(added, weighted)


def _checked(weights: Iterable[float], items: int) -> list[float]:
    values = as_list(weights)
    if len(values) != items:
        raise SettingsError(
            f"Got {counted(len(values), 'weight')} for {counted(items, 'item')}. Give one for each."
        )
    for value in values:
        if not isinstance(value, Real) or not 0 < float(value) <= MOST_WEIGHT:
            raise SettingsError(
                f"A weight is a number above 0 and up to {MOST_WEIGHT:g}; got {value!r}."
            )
    return list(map(float, values))
