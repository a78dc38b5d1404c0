"""The users who are likeliest to have an item soon."""

import numpy as np

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.serving.activity import expected_items
from tvdiff_pyg.serving.dense import finite
from tvdiff_pyg.serving.lists import scored
from tvdiff_pyg.serving.queries import Query
from tvdiff_pyg.serving.records import Recommendation, warn
from tvdiff_pyg.serving.request import IdOrIds, Request
from tvdiff_pyg.serving.rules import CheckedRules
from tvdiff_pyg.serving.served import ServedRun, explaining_memory_errors
from tvdiff_pyg.text import listed

_USERS_AT_ONCE, _ITEMS_AT_ONCE = 4096, 64


@explaining_memory_errors()
def best_users(run: ServedRun, items: IdOrIds, k: int, **seen: bool) -> list[Recommendation]:
    """For each item in turn, its best users.

    A ranked run's score is the log of a share of one user's next items, so it compares users only
    once it is multiplied by the number of items that each will have.
    """
    rules = CheckedRules(run, Request(k=k, rules=seen))
    if not run.personalizes:
        raise ServingError(f"{run.title} scores every user alike. Train another model.")
    rows = np.array([run.trained_row(id_) for id_ in run.items.find(items, "the items")], int)
    if not len(rows):
        return []
    model, users = run.model, [row for row in run.customers.values() if not run.is_cold(row)]
    hidden = [own for own in (rules.hides_seen and model.histories, model.unwanted) if own]
    lift = np.zeros(len(run.users.ids))
    if model.has_ranker:
        log = model.log
        if model.guests is not None:  # They would teach that nobody comes back after one order.
            log = log.keep(~model.guests[log.user])
        lift = np.log(expected_items(log, len(lift), run.repeats))

    best, who = np.empty((0, len(rows))), np.empty((0, len(rows)), int)
    for start in range(0, len(users), _USERS_AT_ONCE):
        block = np.array(users[start : start + _USERS_AT_ONCE])
        if model.log_shares:
            histories = model.histories.select(block)
            groups = np.array_split(rows, len(rows) // _ITEMS_AT_ONCE + 1)
            values = finite(np.hstack([model.log_shares(histories, group) for group in groups]))
        else:
            queries = [Query(None, user, "model", rules) for user in block.tolist()]
            values = np.stack([scores.of(row, rows) for scores, row in scored(run, queries)])
        for own in (each.select(block) for each in hidden):
            for column, item in enumerate(rows):
                values[own.row[own.item == item], column] = -np.inf
        best = np.vstack([best, values + lift[block, None]])
        who = np.vstack([who, np.broadcast_to(block[:, None], values.shape)])
        order = np.argsort(-best, axis=0, kind="stable")[: rules.k]
        best, who = np.take_along_axis(best, order, 0), np.take_along_axis(who, order, 0)

    shown = -np.expm1(-np.exp(best)) if model.has_ranker else best
    found = [
        Recommendation(
            run.users.ids[user], rank, run.items.ids[row], score, run.titles[row], "model"
        )
        for at, row in enumerate(rows)
        for rank, (user, score) in enumerate(zip(who[:, at], shown[:, at].tolist(), strict=True), 1)
        if best[rank - 1, at] > -np.inf
    ]
    if empty := sorted({run.items.ids[row] for row in rows} - {place.item for place in found}):
        warn(f"No audience is left for {listed(empty)}: every user already has it.")
    return found
