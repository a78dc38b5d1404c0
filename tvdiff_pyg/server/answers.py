"""From a block of bodies to their answers, with one pass of the model for each kind."""

from collections.abc import Sequence
from dataclasses import replace

from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.server.following import OpenRun
from tvdiff_pyg.server.schema import Answer, Body, Place, ScoreBody
from tvdiff_pyg.serving.lists import lists, rows_of, why_empty
from tvdiff_pyg.serving.ordering import Offer
from tvdiff_pyg.serving.queries import Query, queries_of
from tvdiff_pyg.serving.records import collecting_notes, warn
from tvdiff_pyg.serving.request import Policy
from tvdiff_pyg.serving.served import ServedRun, explaining_memory_errors
from tvdiff_pyg.serving.vocabulary import UnknownIdError
from tvdiff_pyg.text import listed


def answer_all(opened: OpenRun, bodies: Sequence[Body], policy: Policy) -> list[Answer | Exception]:
    """Each request's answer, or its own failure, which never fails another."""
    results: dict[int, Answer | Exception] = {}
    queries: dict[int, Query] = {}
    notes: list[list[str]] = [[] for _ in bodies]
    for at, body in enumerate(bodies):
        try:
            with collecting_notes(notes[at]):
                asked = _queries(opened.served, body, policy)
        except TVDiffError as error:
            results[at] = error
            continue
        if asked:
            (queries[at],) = asked
        else:
            results[at] = Answer(items=[], source=None, run=opened.name, notes=notes[at])
    try:
        with explaining_memory_errors():
            found = list(lists(opened.served, list(queries.values())))
    except Exception as error:
        if len(bodies) == 1:
            return [error]
        return [result for body in bodies for result in answer_all(opened, [body], policy)]
    for (at, query), offers in zip(queries.items(), found, strict=True):
        results[at] = _answer(opened, query, offers, notes[at])
    return [results[at] for at in range(len(bodies))]


def _queries(run: ServedRun, body: Body, policy: Policy) -> list[Query]:
    request = body.request(policy)
    if not isinstance(body, ScoreBody):
        return queries_of(run, request)
    if not (rows := run.items.known_rows(body.items, "items")):
        raise UnknownIdError(run.items.describe_unknown(list(run.items.find(body.items))))
    queries = queries_of(run, replace(request, rules={**request.rules, "include_seen": True}))
    offered = run.permitted if request.rules.get("include_unavailable") else run.on_offer
    if offered is not None and (barred := [run.items.ids[at] for at in rows if not offered[at]]):
        warn(f"Left out {listed(barred)}, which the stock or the server's lists bar.")
    return [query._replace(only=rows, denied=()) for query in queries]


def _answer(opened: OpenRun, query: Query, offers: list[Offer], notes: list[str]) -> Answer:
    if not offers:
        notes.append(f"Nothing is left to list: {why_empty(query)}.")
    places = []
    for _, rank, item, score, title, _, orders in rows_of(opened.served, query, offers):
        places.append(place := Place(item=item, rank=rank, score=score, title=title))
        if query.scored_by == "orders":
            place["orders"] = orders
    return Answer(items=places, source=query.source, run=opened.name, notes=notes)
