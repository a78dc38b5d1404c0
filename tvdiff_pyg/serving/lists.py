"""Top-K lists for users and baskets."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeGuard

from tvdiff_pyg.serving.pairs import Pairs, items_by_user
from tvdiff_pyg.serving.queries import Query, scored_blocks
from tvdiff_pyg.serving.records import Recommendation, warn
from tvdiff_pyg.serving.rules import Ranked, Rules, rank
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Ids, as_texts, is_several
from tvdiff_pyg.text import counted, listed


def recommendations(
    run: ServedRun, queries: Sequence[Query], rules: Sequence[Rules]
) -> Iterator[Recommendation]:
    """Each query's list under its own rules, scored a block at a time."""
    empty = {}
    for query, own, ranked in zip(queries, rules, ranked_lists(run, queries, rules), strict=True):
        if not ranked:
            empty[query.user] = own
        for place, (item, score) in enumerate(ranked, 1):
            id_, title = run.items.ids[item], run.titles[item]
            yield Recommendation(query.user, place, id_, score, title, query.source)
    if empty:
        users = [user for user in empty if user is not None]
        who = f"to {counted(len(users), 'user')} ({listed(users)})" if users else "for this basket"
        why = max((own.why_empty() for own in empty.values()), key=len)
        warn(f"Nothing is left to recommend {who}: {why}.")


def ranked_lists(
    run: ServedRun, queries: Sequence[Query], rules: Sequence[Rules]
) -> Iterator[Ranked]:
    for span, histories, scores in scored_blocks(run, queries):
        yield from rank(scores, histories, rules[span])


def rules_of_each(
    run: ServedRun,
    queries: Sequence[Query],
    rules: Rules,
    allow_pairs: Pairs | None,
    deny_pairs: Pairs | None,
) -> list[Rules]:
    """The shared rules, narrowed by each user's own allowed and denied items."""
    allowed = {} if allow_pairs is None else items_by_user(run, allow_pairs, "the allowed pairs")
    denied = {} if deny_pairs is None else items_by_user(run, deny_pairs, "the denied pairs")
    users = [query.user or "" for query in queries]
    if allow_pairs is not None and (free := [user for user in users if user not in allowed]):
        who = f"{counted(len(free), 'user')} ({listed(free)})"
        warn(f"The allowed pairs do not name {who}, and so do not limit them.")
    return [rules.narrowed(allowed.get(user), denied.get(user)) for user in users]


def is_per_user(run: ServedRun, given: Any) -> TypeGuard[Mapping[Any, Ids]]:
    """Whether an allow or deny list is a dict of users' lists, and not one whose keys are items."""
    if not (isinstance(given, Mapping) and given and all(map(is_several, given.values()))):
        return False
    keys = as_texts(given)
    return any(key in run.users.rows for key in keys) or run.items.rows.keys().isdisjoint(keys)
