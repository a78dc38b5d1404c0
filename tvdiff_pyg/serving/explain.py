"""What put an item on a user's list: which of their items, and which of the ranker's signals."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.ranking.scores import Scores
from tvdiff_pyg.serving.carts import Cart, histories_with
from tvdiff_pyg.serving.lists import lists, scored
from tvdiff_pyg.serving.queries import Query, queries_of
from tvdiff_pyg.serving.records import Reason, SignalEffect, warn
from tvdiff_pyg.serving.request import Id, IdOrIds, Request
from tvdiff_pyg.serving.rules import CheckedRules, whole_number
from tvdiff_pyg.serving.served import ServedRun, explaining_memory_errors


def explained(run: ServedRun, user: Id | None, cart: IdOrIds | None) -> Query:
    """The query whose list is to be explained."""
    if cart is not None:
        return queries_of(run, Request(users=user, items=cart, k=1))[0]
    if user is None:
        raise SettingsError(
            f"Say what to explain: give {option('user')}, {option('cart')} or both."
        )
    row = run.users.row(user)
    return Query(None, row, "model", CheckedRules(run, Request(k=1)), denied=run.unwanted(row))


@explaining_memory_errors()
def leave_one_out(run: ServedRun, query: Query, item: Id | None, k: int) -> list[Reason]:
    """The ``k`` items whose absence most lowers the score of ``item``, or of the first on offer.

    They are the cart's, if there is one, and otherwise the history's.
    """
    k, cart = whole_number(k), query.cart
    run.require_baskets("explain a recommendation by the user's items")
    causes = sorted({*cart.items} or run.model.histories.items_of(query.row).tolist())
    if not causes:
        raise ServingError("This user has no history, so there is no item to leave out.")
    target = _target(run, query, item)
    if target in causes and (cart.items or not run.repeats):
        warn(
            "The user already has this item, so it is recommended only with "
            f"{option('include_seen', True)}."
        )

    without = _without_cart_items if cart.items else _without_own_items
    variants = without(run, query, [-1, *causes])  # The first loses nothing.
    values = [scores.of(row, np.array([target])).item() for scores, row in variants]
    effects = values[0] - np.array(values[1:])
    if not effects.any():
        warn(f"No single item of the history changes {run.title}'s score for this item.")
    ids, order = run.items.ids, np.argsort(-effects, kind="stable")[:k]
    return [
        Reason(ids[target], rank, ids[causes[at]], effects.item(at), run.titles[causes[at]])
        for rank, at in enumerate(order.tolist(), 1)
    ]


@explaining_memory_errors()
def signal_effects(run: ServedRun, query: Query, item: Id | None) -> list[SignalEffect]:
    """Each signal's part in the score of ``item``, or of the first on offer, the largest first."""
    if not run.model.has_ranker:
        raise ServingError(
            f"This run of {run.title} has no ranker, and so no signals. The default model has one, "
            "given enough validation pairs to learn from."
        )
    target = _target(run, query, item)
    effects = run.model.signal_effects(histories_with(run, [query.row], [query.cart]), target)
    if not effects:
        warn("This item is not among the user's candidates, so the ranker did not weigh it.")
    return [
        SignalEffect(run.items.ids[target], place, signal, effects[signal])
        for place, signal in enumerate(sorted(effects, key=lambda title: -effects[title]), 1)
    ]


def _without_own_items(
    run: ServedRun, query: Query, items: list[int]
) -> Iterator[tuple[Scores, int]]:
    size = run.model.scoring.block_rows
    for start in range(0, len(items), size):
        lost = np.array(items[start : start + size])
        users = np.full(len(lost), query.row)
        copies = run.model.histories.select(users)
        scores = run.model.scoring(copies.keep(copies.item != lost[copies.row]), users)
        yield from ((scores, row) for row in range(len(lost)))


def _without_cart_items(
    run: ServedRun, query: Query, items: list[int]
) -> Iterator[tuple[Scores, int]]:
    rows, weights = query.cart
    masks = ([row != item for row in rows] for item in items)
    carts = (Cart([*compress(rows, kept)], [*compress(weights, kept)]) for kept in masks)
    return scored(run, [query._replace(cart=cart) for cart in carts])


def _target(run: ServedRun, query: Query, item: Id | None) -> int:
    if item is not None:
        return run.items.row(item)
    (best,) = lists(run, [query])
    if not best:
        raise ServingError("This user has every item, so there is no recommendation to explain.")
    return best[0][0]
