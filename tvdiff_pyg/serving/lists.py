"""The one function that answers a request, and the scoring behind it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tvdiff_pyg.progress import tracked
from tvdiff_pyg.ranking.scores import Scores
from tvdiff_pyg.serving.carts import histories_with
from tvdiff_pyg.serving.dense import DenseScores
from tvdiff_pyg.serving.ordering import Offer, ordered
from tvdiff_pyg.serving.queries import Query, queries_of
from tvdiff_pyg.serving.records import Source, warn
from tvdiff_pyg.serving.request import Request
from tvdiff_pyg.serving.served import ServedRun, explaining_memory_errors
from tvdiff_pyg.serving.together import CompanionScores, shared_orders
from tvdiff_pyg.serving.vocabulary import NEW
from tvdiff_pyg.shard import current_shard
from tvdiff_pyg.text import counted, listed

ListRow = tuple[str | None, int, str, float, str, Source, int]
LIST_FIELDS = ("subject", "rank", "item", "score", "title", "source", "orders")

_MOST_COSINES = 2**24


def answer(run: ServedRun, request: Request) -> Iterator[ListRow]:
    """The rows of each of its lists. It is checked at once, and scored as the rows are read."""
    return _every_row(run, request, current_shard().deal(queries_of(run, request)))


def lists(run: ServedRun, queries: Sequence[Query]) -> Iterator[list[Offer]]:
    """Each query's list. The queries may be those of several requests."""
    for query, (scores, row) in zip(queries, scored(run, queries), strict=True):
        yield ordered(run, query, scores, row)


def scored(run: ServedRun, queries: Sequence[Query]) -> Iterator[tuple[Scores, int]]:
    """Each query's block of scores, and its row there."""
    size = run.model.scoring.block_rows if len(queries) > 1 else 1
    if any(query.scored_by == "cosine" for query in queries):
        size = min(size, _MOST_COSINES // len(run.items.ids) + 1)
    for start in range(0, len(queries), size):
        block = queries[start : start + size]
        kinds = defaultdict(list)  # A model takes either known users or new ones.
        for query in block:
            kinds[query.scored_by, query.row == NEW].append(query)
        rows = {kind: iter(_score(run, alike)) for kind, alike in kinds.items()}
        for query in block:
            yield next(rows[query.scored_by, query.row == NEW])


def rows_of(run: ServedRun, query: Query, offers: list[Offer]) -> list[ListRow]:
    ids, titles, subject, source = run.items.ids, run.titles, query.subject, query.source
    orders = shared_orders(run, query.cart.items[0]) if query.scored_by == "orders" else {}
    return [
        (subject, rank, ids[item], score, titles[item], source, orders.get(item, 0))
        for rank, (item, score) in enumerate(offers, query.rules.offset + 1)
    ]


def why_empty(query: Query) -> str:
    if query.rules.offset:
        return "the offset is past the last item"
    if query.scored_by == "orders":
        return "it shares no order with an item that may be listed"
    filters = query.rules.allowed is not None or query.only is not None or bool(query.denied)
    return "every item is already seen" + " or not allowed" * filters


def _score(run: ServedRun, alike: Sequence[Query]) -> list[tuple[Scores, int]]:
    scores: Scores
    match alike[0].scored_by:
        case "trend":
            return [(run.trend, 0)] * len(alike)
        case "popularity":
            return [(run.popularity, 0)] * len(alike)
        case "cosine":
            scores = DenseScores(run.cosines([query.cart.items[0] for query in alike]))
        case "orders":
            scores = CompanionScores(run, [query.cart.items[0] for query in alike])
        case "model":
            users = [query.row for query in alike]
            histories = histories_with(run, users, [query.cart for query in alike])
            scores = run.model.scoring(histories, None if users[0] == NEW else np.array(users))
    return [(scores, row) for row in range(len(alike))]


def _every_row(run: ServedRun, request: Request, queries: Sequence[Query]) -> Iterator[ListRow]:
    empty = []
    with explaining_memory_errors():
        made = tracked(lists(run, queries), len(queries), "Making the lists")
        for query, offers in zip(queries, made, strict=True):
            yield from rows_of(run, query, offers)
            if not offers:
                empty.append(query)
    if empty and request.kind != "similar":
        names = [query.subject for query in empty if query.subject is not None]
        word, noun = ("to", "user") if request.kind == "recommend" else ("with", "item")
        who = (
            f"{word} {counted(len(names), noun)} ({listed(names)})" if names else "for this basket"
        )
        warn(f"Nothing is left to recommend {who}: {max(map(why_empty, empty), key=len)}.")
