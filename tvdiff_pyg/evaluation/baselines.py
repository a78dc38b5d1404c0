"""The lists of the simple baselines, at a cost that does not grow with the catalogue."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tvdiff_pyg.evaluation.metrics import CUTOFFS, Lists, listable, sample_users, user_counts
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.models.buy_again.model import BuyAgain
from tvdiff_pyg.models.recent_popularity.model import RecentPopularity
from tvdiff_pyg.ranking.links import Items, Links, best, take_turns

_TUNING_USERS = 4096
_BLOCK_ROWS = 512


def baseline_lists(
    window: Window,
    model: RecentPopularity[Any] | None = None,
    k: int = max(CUTOFFS),
    users: Tensor | None = None,
) -> Lists:
    """What :meth:`Lists.for_window` gives for a model's scorer, or with no model for popularity.

    All users share one ranking, so a list is its start, less the items that the user may not get.
    """
    past, allowed, popularity = window.past, listable(window), user_counts(window.past)
    trend = (model.recent_users() if model else popularity).numpy(force=True)
    ranking = (-trend).argsort(kind="stable").astype(np.int32)
    ranking, k = ranking[allowed[ranking]], min(k, len(trend))
    unwanted = Interactions(past.unwanted, past.shape).histories
    hidden = [unwanted] if past.repeats else [unwanted, past.histories]
    own_scores = model.own_scorer() if isinstance(model, BuyAgain) else None

    def own_first(histories: Histories, barred: Links) -> Items:
        assert own_scores
        own = histories.keep(allowed[histories.item]).as_tensors(len(trend), past.device)
        start, item, score = (part.cpu() for part in (own.layout.rowptr, own.col, own_scores(own)))
        scored = Links.of(start.numpy(), item.numpy(), score.numpy(), len(trend))
        return best(Links.identity(scored.num_rows), scored, k, barred)[0]

    def block(rows: Tensor) -> Tensor:
        parts = [each.select(rows.numpy()) for each in hidden]
        row, item = (np.concatenate([getattr(p, name) for p in parts]) for name in ("row", "item"))
        barred = Links.of_entries(row, item, np.ones(len(row)), (len(rows), len(trend)))
        offers = np.tile(ranking[: k + barred.degree.max()], (len(rows), 1))
        if own_scores:
            offers = np.hstack([own_first(past.histories.select(rows.numpy()), barred), offers])
        return torch.from_numpy(take_turns(offers, k, barred)).long()

    def rank(rows: Tensor) -> Tensor:
        return torch.cat([*map(block, rows.cpu().split(_BLOCK_ROWS))])

    return Lists.ranked_by(rank, window.future, users, popularity)


def tuned(
    baseline: type[RecentPopularity[Any]], validation: Window, past: Interactions
) -> RecentPopularity[Any]:
    """A baseline of ``past``, each of whose settings was chosen in turn on validation pairs."""
    users = sample_users(validation.future, _TUNING_USERS, seed=0)
    can_tune = len(users) and past.timestamp is not None  # The settings are speeds of fading.
    model, chosen = baseline(validation.past), {}

    def ndcg(name: str, value: Any) -> float:
        model.choose({name: value})
        return float(baseline_lists(validation, model, users=users).per_user()["ndcg@20"].mean())

    for name, values in model.scoring_choices().items() if can_tune else ():
        chosen[name] = max(values, key=partial(ndcg, name))
        model.choose(chosen)
    model = baseline(past)
    model.choose(chosen)
    return model
