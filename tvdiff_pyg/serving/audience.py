"""The best users for an item."""

import torch

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.evaluation.ranking import NO_ITEM, top_k
from tvdiff_pyg.serving.queries import Query, scored_blocks
from tvdiff_pyg.serving.records import Recommendation, warn
from tvdiff_pyg.serving.rules import checked_length
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.similar import require_trained
from tvdiff_pyg.serving.vocabulary import Ids
from tvdiff_pyg.text import listed


def best_users(run: ServedRun, items: Ids, k: int, hides_seen: bool) -> list[Recommendation]:
    """For each item in turn, the users who score it highest. One pass serves all the items."""
    k = checked_length(k)
    if not run.personalizes:
        raise ServingError(f"{run.title} scores every user alike. Train another model.")
    rows = [run.items.row(id_) for id_ in run.items.find(items, "the items")]
    for row in rows:
        require_trained(run, row)
    if not rows:
        return []
    left_out = run.cold_users | run.users_without_history
    queries = [
        Query(id_, row, "model") for id_, row in run.users.rows.items() if row not in left_out
    ]

    columns = torch.tensor(rows, device=run.device)
    best, places = torch.empty(len(rows), 0, device=run.device), columns.new_empty(len(rows), 0)
    for span, histories, scores in scored_blocks(run, queries):
        if hides_seen:
            scores[histories.row, histories.col] = -torch.inf
        block = torch.arange(span.start, span.stop, device=run.device).expand(len(rows), -1)
        kept, best = top_k(torch.cat([best, scores[:, columns].t()], dim=1), k)
        places = torch.cat([places, block], dim=1).gather(1, kept.clamp(min=0))
        places.masked_fill_(kept == NO_ITEM, NO_ITEM)

    found = [
        Recommendation(queries[at].user, rank, run.items.ids[row], score, run.titles[row], "model")
        for row, own, values in zip(rows, places.tolist(), best.tolist(), strict=True)
        for rank, (at, score) in enumerate(zip(own, values, strict=True), 1)
        if at != NO_ITEM
    ]
    if empty := sorted({run.items.ids[row] for row in rows} - {place.item for place in found}):
        warn(f"No audience is left for {listed(empty)}: every user already has it.")
    return found
