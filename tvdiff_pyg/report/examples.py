"""Lists to look at. They are chosen by a fixed rule, and never for how good they are."""

from typing import Any, NamedTuple

import numpy as np

from tvdiff_pyg.serving.lists import LIST_FIELDS, answer
from tvdiff_pyg.serving.records import collecting_notes
from tvdiff_pyg.serving.request import Kind, Request
from tvdiff_pyg.serving.served import ServedRun

_SHOWN = 5
_CUSTOMER_QUANTILES = (0.2, 0.4, 0.6, 0.8)
_PRODUCTS = 6


class Customer(NamedTuple):
    """They have no id, since the page is made to be passed around."""

    products: int
    latest: list[str]
    recommended: list[str]


class Product(NamedTuple):
    title: str
    companions: list[tuple[str, int]]
    """Titles, each with the number of orders that it shares with this product."""


def sample_customers(run: ServedRun) -> list[Customer]:
    """From a small customer to a large one, by their numbers of items."""
    sizes = run.model.histories.degree.tolist()
    buyers = sorted(filter(sizes.__getitem__, run.customers.values()), key=sizes.__getitem__)
    users = [buyers[int(share * len(buyers))] for share in _CUSTOMER_QUANTILES if buyers]
    return [_customer(run, user) for user in dict.fromkeys(users)]


def product_pages(run: ServedRun) -> list[Product]:
    """The best sellers on offer, with what is bought with each, or else with what is like it."""
    if not run.personalizes:
        return []
    kind: Kind = "together" if run.model.has_orders else "similar"
    shown = run.model.trained_items & (True if run.on_offer is None else run.on_offer)
    best = (-run.model.popularity.astype(np.float64)).argsort(kind="stable")
    pages = [
        Product(_title(run, item), _list(run, Request(kind, items=run.items.ids[item], k=_SHOWN)))
        for item in best[shown[best]][:_PRODUCTS]
    ]
    return [page for page in pages if page.companions]


def _customer(run: ServedRun, user: int) -> Customer:
    had = run.model.histories.items_of(user)
    places = _list(run, Request(users=run.users.ids[user], k=_SHOWN, unknown="popularity"))
    latest = [_title(run, item) for item in had[:_SHOWN]]
    return Customer(len(had), latest, [title for title, _ in places])


def _title(run: ServedRun, item: int) -> str:
    return run.titles[item] or run.items.ids[item]


def _list(run: ServedRun, request: Request) -> list[tuple[str, int]]:
    with collecting_notes([]):
        places: list[dict[str, Any]] = [
            dict(zip(LIST_FIELDS, row, strict=True)) for row in answer(run, request)
        ]
    return [(place["title"] or place["item"], place["orders"]) for place in places]
