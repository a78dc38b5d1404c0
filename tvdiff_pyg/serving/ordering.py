"""From one row of scores to its list.

Each step takes the offers of the one before, and only as many as it needs. None of them knows the
list's length, so a page is always a slice of the same sequence.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.ranking.scores import Scores
from tvdiff_pyg.serving.catalogue import Column
from tvdiff_pyg.serving.dense import LEADING, best_first
from tvdiff_pyg.serving.queries import Query
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Mask

Offer = tuple[int, float]

_VARIED_TOGETHER = 50


class _Quota:
    """How many of a list's items have each capped value.

    Attributes:
        used_up: For each value that has reached its cap, the items that have it.
    """

    def __init__(self, caps: dict[Column, int]) -> None:
        self._caps, self._counts = caps, Counter[tuple[Column, str]]()
        self.used_up: list[NDArray[np.intp]] = []

    def take(self, item: int, regardless: bool = False) -> bool:
        caps, counts = self._caps, self._counts
        values = {(column, value) for column in caps for value in column.values[item]}
        if not regardless and any(counts[key] >= caps[key[0]] for key in values):
            return False
        for column, value in values:
            counts[column, value] += 1
            if counts[column, value] == caps[column]:
                self.used_up.append(column.by_text[value])
        return True


def ordered(run: ServedRun, query: Query, scores: Scores, row: int) -> list[Offer]:
    """The items that the query asks for, with their scores."""
    rules, quota = query.rules, _Quota(query.rules.caps) if query.rules.caps else None
    had = run.model.histories.items_of(query.row).tolist() if query.row >= 0 else []
    hides_seen = rules.hides_seen and not (query.cart.items and rules.completes_orders)
    hidden = set(had if hides_seen else ())
    hidden.update(query.denied, query.cart.items if rules.hides_cart else ())
    wanted = set() if hides_seen else {*had, *query.cart.items} - hidden

    pins = [i for i in rules.pins if i not in hidden and (query.only is None or i in query.only)]
    hidden.update(pins)
    offers: Iterator[Offer] = iter(())
    for allowed in rules.tiers:
        if query.only is not None:
            only = run.items.mask_of(query.only)
            allowed = only if allowed is None else only & allowed
        first = _leading(scores, row, wanted) if query.only is None else ([], [])
        tier = _offers(run, scores, row, first, allowed, hidden, quota.used_up if quota else [])
        if rules.factors is not None:
            tier = _boosted(tier, rules.factors, rules.most_factor)
        offers = chain(offers, _varied(run, tier, rules.diversity) if rules.diversity else tier)
    if quota:
        for item in pins:
            quota.take(item, regardless=True)
        offers = (offer for offer in offers if quota.take(offer[0]))
    if pins:
        values = np.nan_to_num(scores.of(row, np.array(pins)), neginf=0)
        offers = chain(zip(pins, values.tolist(), strict=True), offers)
    last = len(run.items.ids)
    return list(islice(offers, min(rules.offset, last), min(rules.offset + rules.k, last)))


def _leading(scores: Scores, row: int, had: set[int]) -> tuple[list[int], list[float]]:
    """The start of the row's ranking, with those items of its history that belong there."""
    items, values = scores.leading(row)
    if had and len(items) and (others := list(had.difference(items.tolist()))):
        last, more = len(items) - 1, np.array(others)
        items, values = np.append(items, more), np.append(values, scores.of(row, more))
        order = np.lexsort((items, -values))
        order = order[: (order == last).argmax() + 1]
        items, values = items[order], values[order]
    return items.tolist(), values.tolist()


def _offers(
    run: ServedRun,
    scores: Scores,
    row: int,
    leading: tuple[list[int], list[float]],
    allowed: Mask | None,
    hidden: set[int],
    used_up: list[NDArray[np.intp]],
) -> Iterator[Offer]:
    """Every item that may be listed, best first. The rest are scored once the leading run out."""
    for offer in zip(*leading, strict=True):
        if offer[0] not in hidden and (allowed is None or allowed[offer[0]]):
            yield offer
    left = np.ones(len(run.items.ids), bool) if allowed is None else allowed.copy()
    for gone in (np.array([*leading[0], *hidden], np.intp), *used_up):
        left[gone] = False
    items, size = np.flatnonzero(left), LEADING
    if not len(items):
        return
    values = scores.of(row, items)
    kept = values > -np.inf
    while kept.any():
        items, values, size = items[kept], values[kept], 2 * size
        best = best_first(values, size)
        yield from zip(items[best].tolist(), values[best].tolist(), strict=True)
        for gone in (items[best], *used_up):
            left[gone] = False
        kept = left[items]


def _boosted(offers: Iterator[Offer], factors: NDArray[np.float64], most: float) -> Iterator[Offer]:
    """In the order of rank / factor. Ranks mean the same in every model, and scores do not."""
    waiting: list[tuple[float, int, Offer]] = []
    for rank, offer in enumerate(offers, 1):
        heapq.heappush(waiting, (rank / factors.item(offer[0]), rank, offer))
        while waiting and waiting[0][0] <= (rank + 1) / most:
            yield heapq.heappop(waiting)[2]
    yield from (offer for _, _, offer in sorted(waiting))


def _varied(run: ServedRun, offers: Iterator[Offer], diversity: float) -> Iterator[Offer]:
    """Maximal marginal relevance: a place's worth, less the likeness to the nearest one chosen.

    Both are scaled to run from 0 to 1 among the offers that are varied together.
    """
    while pool := list(islice(offers, _VARIED_TOGETHER)):
        vectors = run.traits[[item for item, _ in pool]]
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-12
        likeness = vectors @ vectors.T
        np.fill_diagonal(likeness, likeness.min())
        likeness -= likeness.min()
        worth = (1 - diversity) * (1 - np.arange(len(pool)) / _VARIED_TOGETHER)
        after = worth - diversity / (likeness.max() or 1) * likeness
        np.fill_diagonal(after, -np.inf)
        for _ in pool:
            best = worth.argmax()
            yield pool[best]
            np.minimum(worth, after[best], out=worth)
