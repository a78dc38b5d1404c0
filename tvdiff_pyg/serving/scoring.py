"""The scores of given pairs."""

from collections import defaultdict

import numpy as np

from tvdiff_pyg.serving.lists import scored
from tvdiff_pyg.serving.pairs import spell_pairs
from tvdiff_pyg.serving.queries import apply_policy, queries_of
from tvdiff_pyg.serving.records import ScoredPair
from tvdiff_pyg.serving.request import Pairs, Policy, Request
from tvdiff_pyg.serving.served import ServedRun, explaining_memory_errors


@explaining_memory_errors()
def score_pairs(run: ServedRun, pairs: Pairs, policy: Policy) -> list[ScoredPair]:
    """The pairs in their own order. Each user is scored once, however many pairs they have."""
    users, items = spell_pairs(run, pairs)
    queries = queries_of(run, Request(users=users, unknown=policy))
    if unknown := run.items.unknown(items):
        apply_policy(policy, run.items.describe_unknown(unknown))
    places: dict[str | None, list[int]] = defaultdict(list)
    for place, (user, item) in enumerate(zip(users, items, strict=True)):
        if item in run.items.rows:
            places[user].append(place)
    found: list[ScoredPair | None] = [None] * len(users)
    for query, (scores, row) in zip(queries, scored(run, queries), strict=True):
        own = places[query.subject]
        rows = [run.items.rows[items[place]] for place in own]
        values = scores.of(row, np.array(rows, int)).tolist()
        for at, item_row, value in zip(own, rows, values, strict=True):
            found[at] = ScoredPair(users[at], items[at], value, run.titles[item_row], query.source)
    return list(filter(None, found))
