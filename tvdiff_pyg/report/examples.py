"""Lists to look at. They are chosen by a fixed rule, and never for how good they are."""

from typing import NamedTuple

import numpy as np

from tvdiff_pyg.serving.lists import answer
from tvdiff_pyg.serving.records import collecting_notes
from tvdiff_pyg.serving.request import Request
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
    companions: list[tuple[str, float]]
    """Titles, each with its score."""


def sample_customers(run: ServedRun) -> list[Customer]:
    """From a small customer to a large one, by their numbers of items."""
    sizes = run.model.histories.degree
    buyers = np.flatnonzero(sizes)
    by_size = buyers[sizes[buyers].argsort(kind="stable")].tolist()
    users = dict.fromkeys(by_size[int(share * len(by_size))] for share in _CUSTOMER_QUANTILES)
    return [_customer(run, user) for user in users]


def product_pages(run: ServedRun) -> list[Product]:
    """The best sellers that are on offer, each with its companions."""
    if not run.personalizes:
        return []
    shown = run.model.trained_items & (True if run.on_offer is None else run.on_offer)
    best = (-run.model.popularity).argsort(kind="stable")
    pages = [
        Product(
            _title(run, item),
            _list(run, Request("similar", items=run.items.ids[item], k=_SHOWN - 1)),
        )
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


def _list(run: ServedRun, request: Request) -> list[tuple[str, float]]:
    with collecting_notes([]):
        return [(title or item, score) for _, _, item, score, title, _ in answer(run, request)]
