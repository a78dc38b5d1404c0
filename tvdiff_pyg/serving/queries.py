"""From a request to its lists-to-be: who is scored, from which items, and by what."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.carts import Cart, read_cart
from tvdiff_pyg.serving.pairs import items_by_user
from tvdiff_pyg.serving.records import Source, warn
from tvdiff_pyg.serving.request import Policy, Request
from tvdiff_pyg.serving.rules import CheckedRules
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.together import companions_of
from tvdiff_pyg.serving.vocabulary import NEW, UnknownIdError
from tvdiff_pyg.settings.base import unknown as unknown_name
from tvdiff_pyg.text import counted, listed

_POLICIES = get_args(Policy)
_OUTCOMES = {
    None: "Skipped",
    "model": "Used the given items alone",
    "popularity": "Listed the most popular items instead",
    "trend": "Listed the model's trend instead",
}


class Query(NamedTuple):
    """One list to make."""

    subject: str | None
    """The user or the item that it is for, and None for a basket."""
    row: int
    """The user's, or ``NEW``."""
    scored_by: Source | Literal["cosine", "orders"]
    rules: CheckedRules
    cart: Cart = Cart()
    only: Sequence[int] | None = None
    denied: Sequence[int] = ()

    @property
    def source(self) -> Source:
        return self.scored_by if self.scored_by in ("popularity", "trend") else "model"


def queries_of(run: ServedRun, request: Request) -> list[Query]:
    """Check a request. It has a query for each distinct user or item that is not skipped."""
    rules = CheckedRules(run, request)
    if request.unknown not in _POLICIES:
        raise unknown_name("policy for unknown ids", str(request.unknown), _POLICIES)
    if request.kind == "similar":
        return _for_items(run, request, rules)
    if request.kind == "together":
        companions_of(run)
        rows = range(len(run.items.ids)) if request.every else [run.items.row(request.items)]
        return [Query(run.items.ids[row], NEW, "orders", rules, Cart([row])) for row in rows]
    if request.users is None and not request.every:
        return _for_a_visitor(run, request, rules)
    if request.items is None:
        found = run.customers if request.every else run.users.find(request.users, "the users")
        queries = _for_users(run, found, request.unknown, rules)
    else:
        queries = _for_a_users_cart(run, request, rules)
    return _with_own_lists(run, request, queries)


def apply_policy(policy: Policy, problem: str, source: Source | None = None) -> None:
    """Raise the problem, or warn of it and of what was listed instead."""
    if policy == "error":
        raise UnknownIdError(
            f"{problem} To go on regardless, use {option('unknown', 'skip')}, "
            f"{option('unknown', 'trend')} or {option('unknown', 'popularity')}."
        )
    warn(f"{_OUTCOMES[source]}: {problem}")


def _for_users(
    run: ServedRun, found: dict[str, int], policy: Policy, rules: CheckedRules
) -> list[Query]:
    fallback = _fallback(run, policy)
    sources: dict[str, Source | None] = {u: fallback for u, row in found.items() if row == NEW}
    if sources:
        apply_policy(policy, run.users.describe_unknown(list(sources)), fallback)
    cold = [user for user, row in found.items() if row != NEW and run.is_cold(row)]
    # The model's list would be arbitrary. With no history at all, evaluation too gives the trend.
    for user in cold:
        has_history = len(run.model.histories.items_of(found[user])) > 0
        sources[user] = fallback if fallback and has_history else _fallback(run, "trend")
    for source in dict.fromkeys(sources[user] for user in cold):
        users = [user for user in cold if sources[user] == source]
        who = f"{counted(len(users), 'user')} ({listed(users)})"
        warn(f"{_OUTCOMES[source]}: The model learnt nothing that bears on {who}.")
    return [
        Query(user, row, source, rules)
        for user, row in found.items()
        if (source := sources.get(user, "model"))
    ]


def _for_a_visitor(run: ServedRun, request: Request, rules: CheckedRules) -> list[Query]:
    source, cart = _fallback(run, request.unknown), Cart()
    if request.items is not None:
        run.require_baskets("serve a basket")
        cart = read_cart(run, request.items, request.weights)
    if _tells_the_model_something(run, cart):
        source = "model"
    elif cart.items:
        untrained = listed([run.items.ids[row] for row in sorted({*cart.items})])
        problem = f"The model learnt nothing about {untrained}, for want of a training pair."
        apply_policy(request.unknown, problem, source)
    elif request.items is not None or not source:
        apply_policy(request.unknown, "The basket has no known item.", source)
    return [Query(None, NEW, source, rules, cart)] if source else []


def _for_a_users_cart(run: ServedRun, request: Request, rules: CheckedRules) -> list[Query]:
    user, cart = run.users.one(request.users), read_cart(run, request.items, request.weights)
    row = run.users.rows.get(user, NEW)
    if cart.items and not run.info.serves_baskets:
        warn(f"{run.title} does not score from a history, so the new items only count as seen.")
    elif _tells_the_model_something(run, cart) and (row != NEW or request.unknown != "skip"):
        if row == NEW:
            warn(f"{_OUTCOMES['model']}: {run.users.describe_unknown([user])}")
        return [Query(user, row, "model", rules, cart)]
    return [q._replace(cart=cart) for q in _for_users(run, {user: row}, request.unknown, rules)]


def _for_items(run: ServedRun, request: Request, rules: CheckedRules) -> list[Query]:
    """Items are compared by the cosine of their vectors, or else as a basket of the one item."""
    if not run.personalizes:
        raise ServingError(f"{run.title} cannot tell which items are alike. Train another model.")
    if (vectors := run.model.vectors) is None:
        run.require_baskets("find similar items")
    ids, trained = run.items.ids, run.model.trained_items
    rows = np.flatnonzero(trained).tolist() if request.every else [run.trained_row(request.items)]
    if request.every and (untrained := [ids[row] for row in np.flatnonzero(~trained)]):
        which = f"{counted(len(untrained), 'item')} ({listed(untrained)})"
        warn(f"Skipped {which} that the model learnt nothing about.")

    def scored_by(row: int) -> Literal["cosine", "model"]:
        # An item that only the ranker's signals know has a vector of zeros.
        has_vector = vectors and (not run.model.has_ranker or vectors.items[row].any())
        return "cosine" if has_vector else "model"

    return [Query(ids[row], NEW, scored_by(row), rules, Cart([row], [1.0])) for row in rows]


def _with_own_lists(run: ServedRun, request: Request, queries: list[Query]) -> list[Query]:
    """Narrow each query by its user's allowed, denied and unwanted items."""
    if run.model.unwanted is None and request.allow_pairs is None and request.deny_pairs is None:
        return queries
    allowed = items_by_user(run, request.allow_pairs, "the allowed pairs")
    denied = items_by_user(run, request.deny_pairs, "the denied pairs")
    if request.allow_pairs is not None:
        if not allowed:
            raise ServingError("The allowed pairs name no user, so nothing could be listed.")
        if free := [query.subject or "" for query in queries if query.subject not in allowed]:
            who = f"{counted(len(free), 'user')} ({listed(free)})"
            warn(f"The allowed pairs do not name {who}, and so do not limit them.")

    def narrowed(query: Query) -> Query:
        user = query.subject or ""
        own = run.unwanted(query.row) + denied.get(user, [])
        return query._replace(only=allowed.get(user), denied=own)

    return list(map(narrowed, queries))


def _fallback(run: ServedRun, policy: Policy) -> Source | None:
    if policy in ("error", "skip"):
        return None
    return "trend" if policy == "trend" and run.has_trend else "popularity"


def _tells_the_model_something(run: ServedRun, cart: Cart) -> bool:
    return any(not run.personalizes or run.model.trained_items[item] for item in cart.items)
