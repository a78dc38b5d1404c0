"""A run's final figures: every test user, new and returning users apart, and the baselines."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tvdiff_pyg.evaluation.baselines import baseline_lists, tuned
from tvdiff_pyg.evaluation.metrics import CUTOFFS, Lists
from tvdiff_pyg.evaluation.per_user import user_figures
from tvdiff_pyg.evaluation.tally import tally
from tvdiff_pyg.interactions.outliers import outsized
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.models import Scorer
from tvdiff_pyg.models.buy_again.model import BuyAgain
from tvdiff_pyg.models.recent_popularity.model import RecentPopularity
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.runs.events import Backtest, Group


class Measurement(NamedTuple):
    """What the test pairs say of a model."""

    figures: dict[str, Any]
    """The fields of a :class:`~tvdiff_pyg.runs.Result` that come from the test pairs."""
    per_user: dict[str, Tensor]
    seconds: float
    """The time to rank for the test users and to compute ``test``."""
    lists: Lists | None = None


def measure_test(
    scorer: Scorer | Pipeline | Lists,
    test: Window,
    validation: Window,
    cutoffs: Sequence[int] = CUTOFFS,
    users: Tensor | None = None,
    known_items: int | None = None,
) -> Measurement:
    """Measure a scorer, or its lists, on the test window's users: all, unless some are given.

    ``validation`` only tunes the baselines. The scorer lists none but the first ``known_items``.
    """
    start, past = time.perf_counter(), test.past
    k, lists = max(cutoffs), scorer
    if not isinstance(lists, Lists):
        lists = Lists.for_window(lists, test, k, users, known_items)
    everyone = lists.metrics(cutoffs)
    seconds = time.perf_counter() - start

    def group(members: Tensor) -> Group:
        count = int(members.sum())
        metrics = lists.select(members).metrics(cutoffs) if count else dict.fromkeys(everyone)
        return {"users": count, **metrics}

    is_new = torch.from_numpy(past.histories.degree == 0)[lists.users]
    figures: dict[str, Any] = {
        "test": everyone,
        "groups": {"new": group(is_new), "returning": group(~is_new)},
    }
    lists_of = partial(baseline_lists, test, k=k, users=users)
    baselines = {"popularity": lists_of()}
    if past.timestamp is not None:
        baselines["recent_popularity"] = lists_of(tuned(RecentPopularity, validation, past))
        figures["new_items"] = _new_items(lists, cutoffs)
    if past.repeats:
        baselines["buy_again"] = lists_of(tuned(BuyAgain, validation, past))
    figures |= {name: each.metrics(cutoffs) for name, each in baselines.items()}
    # Counts, unlike means over users, would be mostly those of one outsized account.
    degree = past.histories.degree + test.wanted.histories.degree
    counts = is_new.new_tensor(~outsized(degree, past.guests))[lists.users]
    groups = {"all": counts, "new": is_new & counts, "returning": ~is_new & counts}
    figures["backtest"] = Backtest(
        known_until=None if past.timestamp is None or not len(past) else past.now,
        groups={name: tally(lists, baselines, members) for name, members in groups.items()},
    )
    per_user = user_figures(lists, int(np.count_nonzero(past.histories.degree)))
    return Measurement(figures, per_user, seconds, lists)


def _new_items(lists: Lists, cutoffs: Sequence[int]) -> dict[str, int]:
    """The wanted items that nobody had before, their pairs, and how many of those were listed."""
    is_new, wanted = lists.popularity == 0, lists.wanted
    hits = lists.hits & is_new[lists.items.clamp(min=0)]
    pairs = wanted.col[is_new[wanted.col]]
    counts = {"items": len(pairs.unique()), "pairs": len(pairs)}
    return counts | {f"hits@{k}": int(hits[:, :k].sum()) for k in cutoffs}
