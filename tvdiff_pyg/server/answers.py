"""From a block of requests to their answers, with one pass of the model for each kind."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.server.following import OpenRun
from tvdiff_pyg.server.schema import Answer, Body, ListBody, Place, ScoreBody, SimilarBody
from tvdiff_pyg.serving.lists import ranked_lists
from tvdiff_pyg.serving.queries import (
    Policy,
    Query,
    basket_queries,
    recent_queries,
    user_queries,
)
from tvdiff_pyg.serving.records import collecting_notes
from tvdiff_pyg.serving.rules import Ranked, Rules
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.similar import comparable_row, neighbor_lists
from tvdiff_pyg.serving.vocabulary import UnknownIdError


class _Task(NamedTuple):
    """A checked request. Its subject is a query, an item's row, or None if it is skipped."""

    subject: Query | int | None
    rules: Rules


def answer_all(opened: OpenRun, bodies: Sequence[Body], policy: Policy) -> list[Answer | Exception]:
    """Each request's answer, or its own failure, which never fails another."""
    run = opened.served
    results: dict[int, Answer | Exception] = {}
    tasks: dict[int, _Task] = {}
    notes: list[list[str]] = [[] for _ in bodies]
    for at, body in enumerate(bodies):
        try:
            with collecting_notes(notes[at]):
                tasks[at] = _check(run, body, policy)
        except TVDiffError as error:
            results[at] = error
    try:
        with explaining_memory_errors(run.device, training=False):
            lists = list(_lists(run, list(tasks.values())))
    except Exception as error:
        if len(bodies) == 1:
            return [error]
        return [result for body in bodies for result in answer_all(opened, [body], policy)]
    for (at, task), ranked in zip(tasks.items(), lists, strict=True):
        results[at] = _answer(opened, task, ranked, notes[at])
    return [results[at] for at in range(len(bodies))]


def _check(run: ServedRun, body: Body, default: Policy) -> _Task:
    if isinstance(body, SimilarBody):
        return _Task(comparable_row(run, body.item), _rules(run, body, exclude_seen=True))
    policy = body.unknown or default
    if isinstance(body, ScoreBody):
        rows = run.items.known_rows(body.items, "items")
        if not rows:
            raise UnknownIdError(run.items.describe_unknown(list(run.items.find(body.items))))
        rules = Rules(run, len(rows), include_seen=True).narrowed(rows, None)
        queries = user_queries(run, body.user, policy)
    else:
        rules = _rules(run, body, body.include_seen, body.exclude_seen)
        if body.user is None:
            queries = basket_queries(run, body.items or [], body.weights, policy)
        elif body.items:
            queries = recent_queries(run, body.user, body.items, body.weights, policy)
        else:
            queries = user_queries(run, body.user, policy)
    return _Task(queries[0] if queries else None, rules)


def _rules(
    run: ServedRun, body: ListBody, include_seen: bool = False, exclude_seen: bool = False
) -> Rules:
    seen = include_seen, exclude_seen
    return Rules(run, body.k, body.allow, body.deny, *seen, body.where, body.max_per)


def _lists(run: ServedRun, tasks: Sequence[_Task]) -> Iterator[Ranked]:
    queries = [(subject, rules) for subject, rules in tasks if isinstance(subject, Query)]
    items = [(subject, rules) for subject, rules in tasks if isinstance(subject, int)]
    for_users = ranked_lists(run, [query for query, _ in queries], [own for _, own in queries])
    for_items = neighbor_lists(run, [row for row, _ in items], [own for _, own in items])
    for subject, _ in tasks:
        yield [] if subject is None else next(for_items if isinstance(subject, int) else for_users)


def _answer(opened: OpenRun, task: _Task, ranked: Ranked, notes: list[str]) -> Answer:
    ids, titles, subject = opened.served.items.ids, opened.served.titles, task.subject
    if subject is not None and not ranked:
        notes.append(f"Nothing is left to list: {task.rules.why_empty()}.")
    return Answer(
        items=[
            Place(item=ids[item], rank=rank, score=score, title=titles[item])
            for rank, (item, score) in enumerate(ranked, 1)
        ],
        source="model" if isinstance(subject, int) else subject.source if subject else None,
        run=opened.name,
        notes=notes,
    )
