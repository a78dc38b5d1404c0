"""The scores of given pairs."""

import torch

from tvdiff_pyg.evaluation.ranking import top_k
from tvdiff_pyg.serving.pairs import Pairs, spell_pairs
from tvdiff_pyg.serving.queries import Policy, apply_policy, scored_blocks, user_queries
from tvdiff_pyg.serving.records import ScoredPair
from tvdiff_pyg.serving.served import ServedRun


def score_pairs(run: ServedRun, pairs: Pairs, policy: Policy) -> list[ScoredPair]:
    """The pairs in their own order. Each user is scored once, however many pairs they have."""
    users, items = spell_pairs(run, pairs)
    queries = user_queries(run, users, policy)
    if unknown := run.items.unknown(items):
        apply_policy(policy, run.items.describe_unknown(unknown))
    place_of = {query.user: place for place, query in enumerate(queries)}
    kept = [
        (user, run.items.rows[item])
        for user, item in zip(users, items, strict=True)
        if user in place_of and item in run.items.rows
    ]
    places = torch.tensor([place_of[user] for user, _ in kept], dtype=torch.long, device=run.device)
    columns = torch.tensor([item for _, item in kept], dtype=torch.long, device=run.device)
    values = torch.empty(len(kept), device=run.device)
    for span, _, scores in scored_blocks(run, queries):
        inside = (span.start <= places) & (places < span.stop)
        values[inside] = scores[places[inside] - span.start, columns[inside]].to(values.dtype)
    if kept:
        top_k(values.unsqueeze(0), 1)  # It refuses the scores of a model that has diverged.
    return [
        ScoredPair(
            user, run.items.ids[item], value, run.titles[item], queries[place_of[user]].source
        )
        for (user, item), value in zip(kept, values.tolist(), strict=True)
    ]
