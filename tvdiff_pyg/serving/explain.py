"""What put an item on a user's list: which of their items, and which of the ranker's signals."""

import torch
from torch import Tensor

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.evaluation.ranking import rows_per_block
from tvdiff_pyg.interactions import History
from tvdiff_pyg.options import option
from tvdiff_pyg.serving.records import Reason, SignalEffect, warn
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
    target = _first_on_offer(run, history, scores) if item is None else run.items.row(item)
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


def signal_effects(run: ServedRun, user: Id, item: Id | None) -> list[SignalEffect]:
    """Each signal's part in the score of ``item``, or of the first on offer, the largest first."""
    if not run.has_ranker:
        raise ServingError(
            f"This run of {run.title} has no ranker, and so no signals. The default model has one, "
            "given enough validation pairs to learn from."
        )
    row = run.users.row(user)
    history = run.history_of(row)
    if item is None:
        target = _first_on_offer(run, history, run.score(history, torch.tensor([row])))
    else:
        target = run.items.row(item)
    effects = run.signal_effects(history, target)
    if not effects:
        warn("This item is not among the user's candidates, so the ranker did not weigh it.")
    return [
        SignalEffect(run.items.ids[target], place, signal, effects[signal])
        for place, signal in enumerate(sorted(effects, key=lambda title: -effects[title]), 1)
    ]


def _first_on_offer(run: ServedRun, history: History, scores: Tensor) -> int:
    (best,) = rank(scores.clone(), history, [Rules(run, 1)])
    if not best:
        raise ServingError("This user has every item, so there is no recommendation to explain.")
    return best[0][0]
