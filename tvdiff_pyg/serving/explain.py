"""Which items of a history caused a recommendation, found by leaving each out in turn."""

import torch

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.evaluation.ranking import rows_per_block
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.records import Reason, warn
from tvdiff_pyg.serving.rules import Rules, checked_length, rank
from tvdiff_pyg.serving.served import ServedRun
from tvdiff_pyg.serving.vocabulary import Id
from tvdiff_pyg.sparse.blocks import spans


def leave_one_out(run: ServedRun, user: Id, item: Id | None, k: int) -> list[Reason]:
    """The ``k`` items whose absence most lowers the score of ``item``, or of the first on offer."""
    k = checked_length(k)
    run.require_baskets("explain a recommendation by the user's items")
    row = run.users.row(user)
    history = run.history_of(row)
    if history.nnz == 0:
        raise ServingError("This user has no history, so there is no item to leave out.")
    scores = run.score(history, torch.tensor([row]))
    if item is not None:
        target = run.items.row(item)
    elif best := rank(scores.clone(), history, [Rules(run, 1)])[0]:
        target = best[0][0]
    else:
        raise ServingError("This user has every item, so there is no recommendation to explain.")
    if not run.repeats and (history.col == target).any():
        warn(
            "The user already has this item, so it is recommended only with "
            f"{option('include_seen', True)}."
        )

    without = scores.new_empty(history.nnz)
    for span in spans(history.nnz, rows_per_block(run.histories)):
        users = torch.full((span.stop - span.start,), row)
        copies = run.histories.select(users)
        kept = copies.col != history.col[span][copies.row]  # Each copy loses another item.
        without[span] = run.score(copies.keep(kept), users)[:, target]
    effects, order = (scores[0, target] - without).sort(descending=True, stable=True)
    if not effects.any():
        warn(f"No single item of the history changes {run.title}'s score for this item.")
    causes = zip(history.col[order[:k]].tolist(), effects[:k].tolist(), strict=True)
    return [
        Reason(run.items.ids[target], place, run.items.ids[cause], effect, run.titles[cause])
        for place, (cause, effect) in enumerate(causes, 1)
    ]
