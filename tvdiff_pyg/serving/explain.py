"""What put an item on a user's list: which of their items, and which of the ranker's signals."""

import numpy as np

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.lists import lists
from tvdiff_pyg.serving.queries import Query
from tvdiff_pyg.serving.records import Reason, SignalEffect, warn
from tvdiff_pyg.serving.request import Id, Request
from tvdiff_pyg.serving.rules import CheckedRules, whole_number
from tvdiff_pyg.serving.served import ServedRun, explaining_memory_errors


@explaining_memory_errors()
def leave_one_out(run: ServedRun, user: Id, item: Id | None, k: int) -> list[Reason]:
    """The ``k`` items whose absence most lowers the score of ``item``, or of the first on offer."""
    k = whole_number(k)
    run.require_baskets("explain a recommendation by the user's items")
    row, scoring = run.users.row(user), run.model.scoring
    causes = np.sort(run.model.histories.items_of(row))
    if not len(causes):
        raise ServingError("This user has no history, so there is no item to leave out.")
    target = _target(run, row, item)
    if not run.repeats and target in causes:
        warn(
            "The user already has this item, so it is recommended only with "
            f"{option('include_seen', True)}."
        )

    losses, size, values = np.append(-1, causes), scoring.block_rows, []  # The first loses nothing.
    for start in range(0, len(losses), size):
        lost = losses[start : start + size]
        users = np.full(len(lost), row)
        copies = run.model.histories.select(users)
        scores = scoring(copies.keep(copies.item != lost[copies.row]), users)
        values += [scores.of(at, np.array([target])).item() for at in range(len(lost))]
    effects = values[0] - np.array(values[1:])
    if not effects.any():
        warn(f"No single item of the history changes {run.title}'s score for this item.")
    ids, order = run.items.ids, np.argsort(-effects, kind="stable")[:k]
    return [
        Reason(ids[target], rank, ids[causes[at]], effects.item(at), run.titles[causes[at]])
        for rank, at in enumerate(order.tolist(), 1)
    ]


@explaining_memory_errors()
def signal_effects(run: ServedRun, user: Id, item: Id | None) -> list[SignalEffect]:
    """Each signal's part in the score of ``item``, or of the first on offer, the largest first."""
    if not run.model.has_ranker:
        raise ServingError(
            f"This run of {run.title} has no ranker, and so no signals. The default model has one, "
            "given enough validation pairs to learn from."
        )
    row = run.users.row(user)
    target = _target(run, row, item)
    effects = run.model.signal_effects(run.model.histories.select([row]), target)
    if not effects:
        warn("This item is not among the user's candidates, so the ranker did not weigh it.")
    return [
        SignalEffect(run.items.ids[target], place, signal, effects[signal])
        for place, signal in enumerate(sorted(effects, key=lambda title: -effects[title]), 1)
    ]


def _target(run: ServedRun, row: int, item: Id | None) -> int:
    if item is not None:
        return run.items.row(item)
    query = Query(None, row, "model", CheckedRules(run, Request(k=1)), denied=run.unwanted(row))
    (best,) = lists(run, [query])
    if not best:
        raise ServingError("This user has every item, so there is no recommendation to explain.")
    return best[0][0]
