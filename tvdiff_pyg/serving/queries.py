"""Who is scored, from which items, and by what if the model knows nothing of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

import torch
from torch import Tensor

from tvdiff_pyg.evaluation.ranking import rows_per_block
from tvdiff_pyg.interactions import History
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.baskets import Event, Weights, histories_with, read_basket
from tvdiff_pyg.serving.records import Source, warn
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Ids, UnknownIdError
from tvdiff_pyg.settings.base import unknown as unknown_name
from tvdiff_pyg.sparse.blocks import spans
from tvdiff_pyg.text import counted, listed

Policy = Literal["error", "skip", "popularity", "trend"]

_OUTCOMES = {
    None: "Skipped",
    "model": "Used the given items alone",
    "popularity": "Listed the most popular items instead",
    "trend": "Listed the model's trend instead",
}


class Query(NamedTuple):
    """One row of scores to compute. ``row`` is None for a user whom the run does not have."""

    user: str | None
    row: int | None
    source: Source
    events: Sequence[Event] = ()


def user_queries(run: ServedRun, users: Ids | None, policy: Policy) -> list[Query]:
    """One for each distinct user that is not skipped. None stands for every user."""
    fallback = _fallback(run, policy)
    found = run.users.rows if users is None else run.users.find(users, "the users")
    if unknown := run.users.unknown(found):
        apply_policy(policy, run.users.describe_unknown(unknown), fallback)

    # A user with no history gets what evaluation gives them, under any policy.
    empty = [user for user, row in found.items() if row in run.users_without_history]
    sources: dict[str, Source | None] = dict.fromkeys(empty, _fallback(run, "trend"))
    if empty:
        apply_policy("trend", _describe_cold(empty), sources[empty[0]])
    if cold := [u for u, row in found.items() if row in run.cold_users and u not in sources]:
        if fallback:
            sources |= dict.fromkeys(cold, fallback)
            apply_policy(policy, _describe_cold(cold), fallback)
        else:
            advice = f"Their lists are arbitrary: use {option('unknown', 'popularity')}."
            warn(f"{_describe_cold(cold)} {advice}")
    sources |= dict.fromkeys(unknown, fallback)
    return [
        Query(user, row, source)
        for user, row in found.items()
        if (source := sources.get(user, "model"))
    ]


def basket_queries(
    run: ServedRun, items: Ids, weights: Weights | None, policy: Policy
) -> list[Query]:
    """One for a new user who has these items, or none if it is skipped."""
    source = _fallback(run, policy)
    run.require_baskets("serve a basket")
    events = read_basket(run, items, weights)
    if _tell_the_model_something(run, events):
        source = "model"
    elif events:
        untrained = listed([run.items.ids[row] for row in sorted({e.item for e in events})])
        problem = f"The model learnt nothing about {untrained}, for want of a training pair."
        apply_policy(policy, problem, source)
    else:
        apply_policy(policy, "The basket has no known item.", source)
    return [Query(None, None, source, events)] if source else []


def recent_queries(
    run: ServedRun, user: Ids, items: Ids, weights: Weights | None, policy: Policy
) -> list[Query]:
    """One for a user who has just had these items too, or none if they are skipped."""
    fallback = _fallback(run, policy)
    id_, events = run.users.one(user), read_basket(run, items, weights)
    row = run.users.rows.get(id_)
    if events and not run.info.serves_baskets:
        warn(f"{run.title} does not score from a history, so the new items only count as seen.")
    elif _tell_the_model_something(run, events) and (row is not None or fallback):
        if row is None:
            apply_policy(policy, run.users.describe_unknown([id_]), "model")
        return [Query(id_, row, "model", events)]
    return [query._replace(events=events) for query in user_queries(run, id_, policy)]


def scored_blocks(
    run: ServedRun, queries: Sequence[Query]
) -> Iterator[tuple[slice, History, Tensor]]:
    """Some of the queries at a time, with their histories and their unmasked scores."""
    if not queries:
        return
    size = rows_per_block(run.histories) if len(queries) > 1 else 1
    for span in spans(len(queries), size):
        block = queries[span]
        histories = histories_with(run, [q.row for q in block], [q.events for q in block])
        yield span, histories, _score(run, block, histories)


def apply_policy(policy: Policy, problem: str, source: Source | None = None) -> None:
    """Raise the problem, or warn of it and of what was listed instead."""
    if policy == "error":
        raise UnknownIdError(
            f"{problem} To go on regardless, use {option('unknown', 'skip')}, "
            f"{option('unknown', 'trend')} or {option('unknown', 'popularity')}."
        )
    warn(f"{_OUTCOMES[source]}: {problem}")


def _score(run: ServedRun, block: Sequence[Query], histories: History) -> Tensor:
    # A scorer takes either known users or new ones.
    kinds: dict[tuple[Source, bool], list[int]] = defaultdict(list)
    for place, query in enumerate(block):
        kinds[query.source, query.row is None].append(place)
    if len(kinds) > 1:
        scores = histories.value.new_empty(histories.shape)
        for places in kinds.values():
            alike = histories.select(torch.tensor(places))
            scores[places] = _score(run, [block[at] for at in places], alike).to(scores.dtype)
        return scores
    ((source, is_new),) = kinds
    if source != "model":
        return (run.trend if source == "trend" else run.popularity).repeat(len(block), 1)
    return run.score(histories, None if is_new else torch.tensor([query.row for query in block]))


def _fallback(run: ServedRun, policy: Policy) -> Source | None:
    if policy not in get_args(Policy):
        raise unknown_name("policy for unknown ids", str(policy), get_args(Policy))
    if policy in ("error", "skip"):
        return None
    return "trend" if policy == "trend" and run.has_trend else "popularity"


def _tell_the_model_something(run: ServedRun, events: Sequence[Event]) -> bool:
    return any(run.trained_items[event.item] or not run.personalizes for event in events)


def _describe_cold(users: Sequence[str]) -> str:
    who = f"{counted(len(users), 'user')} ({listed(users)})"
    return f"The model learnt nothing that bears on {who}."
