"""A run's final figures: every test user, new and returning users apart, and the baseline."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor

from tvdiff_pyg.evaluation.metrics import CUTOFFS, Lists, evaluate
from tvdiff_pyg.evaluation.ranking import with_popularity_fallback
from tvdiff_pyg.models import Popularity, Scorer
from tvdiff_pyg.runs.events import Group
from tvdiff_pyg.sparse import SparseMatrix


class Measurement(NamedTuple):
    """What the test pairs say of a model."""

    figures: dict[str, Any]
    """The fields ``test``, ``groups`` and ``popularity`` of a :class:`~tvdiff_pyg.runs.Result`."""
    per_user: dict[str, Tensor]
    seconds: float
    """The time to rank for all test users and to compute ``test``."""


def measure_test(
    scorer: Scorer, histories: SparseMatrix, test: SparseMatrix, cutoffs: Sequence[int] = CUTOFFS
) -> Measurement:
    """Measure the lists that would be served, so a user with no history gets the popular items."""
    start = time.perf_counter()
    lists = Lists.of(with_popularity_fallback(scorer, histories), histories, test, max(cutoffs))
    everyone = lists.metrics(cutoffs)
    seconds = time.perf_counter() - start

    def group(members: Tensor) -> Group:
        count = int(members.sum())
        metrics = lists.select(members).metrics(cutoffs) if count else dict.fromkeys(everyone)
        return {"users": count, **metrics}

    is_new = histories.layout.host_degree[lists.users] == 0
    figures = {
        "test": everyone,
        "groups": {"new": group(is_new), "returning": group(~is_new)},
        "popularity": evaluate(Popularity(histories).scorer(), histories, test, cutoffs),
    }
    return Measurement(figures, lists.per_user(), seconds)
