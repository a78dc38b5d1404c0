"""Ranking metrics over the whole catalogue, from PyG's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch_geometric import metrics

from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.evaluation.ranking import NO_ITEM, rank_unseen, shortlisted
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.sorting import Mask
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.models.base import Scorer
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.settings.plugins import OUTSIDE_METRICS, enter, require_word
from tvdiff_pyg.shard import current_shard
from tvdiff_pyg.sparse import SparseMatrix

MetricClassT = TypeVar("MetricClassT", bound=type[Any])

CUTOFFS = (10, 20)
_ACCURACY = {
    "recall": metrics.LinkPredRecall,
    "ndcg": metrics.LinkPredNDCG,
    "precision": metrics.LinkPredPrecision,
    "hit_rate": metrics.LinkPredHitRatio,
    "map": metrics.LinkPredMAP,
    "mrr": metrics.LinkPredMRR,
}


def register_metric(name: str) -> Callable[[MetricClassT], MetricClassT]:
    """A class decorator that has PyG's ``LinkPredMetric`` measured everywhere, as ``name@k``.

    Raises:
        SettingsError: The name is taken, or the class is no unweighted ``LinkPredMetric``.
    """
    require_word("metric", name)

    def register(metric: MetricClassT) -> MetricClassT:
        if not issubclass(metric, metrics.LinkPredMetric) or getattr(metric, "weighted", False):
            raise SettingsError(f"{metric.__name__} must be an unweighted LinkPredMetric of PyG.")
        metric.weighted = False
        taken = (*_ACCURACY, "coverage", "mean_popularity", "novelty", "long_tail")
        enter(OUTSIDE_METRICS, "metric", name, metric, taken)
        return metric

    return register


def gains() -> list[str]:
    """The metrics of which more is better."""
    kinds: dict[str, Any] = _ACCURACY | OUTSIDE_METRICS
    return [name for name, metric in kinds.items() if metric.higher_is_better is not False]


def users_with_pairs(pairs: SparseMatrix) -> Tensor:
    return pairs.layout.host_degree.nonzero().squeeze(1)


def user_counts(rows: Interactions) -> Tensor:
    """Each item's number of users, on the CPU."""
    return torch.from_numpy(np.bincount(rows.histories.item, minlength=rows.shape[1])).float()


def listable(window: Window, known_items: int | None = None) -> Mask:
    """The first ``known_items`` or, under the item split, those of them that are hidden."""
    allowed = np.arange(window.past.shape[1]) < (known_items or np.inf)
    return allowed & window.wanted.used()[1] if window.past.cold_start else allowed


def require_cutoffs(cutoffs: Sequence[int]) -> None:
    if not cutoffs or min(cutoffs) < 1:
        raise SettingsError(f"Each k must be at least 1; got {list(cutoffs)}.")


def evaluate(
    scorer: Scorer,
    histories: SparseMatrix,
    held_out: SparseMatrix,
    cutoffs: Sequence[int] = CUTOFFS,
    users: Tensor | None = None,
) -> dict[str, float]:
    """Every metric at every cutoff, such as ``recall@20``, over the users with a held-out pair.

    A user's row of ``histories`` is both the model's input and the mask.
    """
    require_cutoffs(cutoffs)
    return Lists.of(scorer, histories, held_out, max(cutoffs), users).metrics(cutoffs)


@dataclass(frozen=True)
class Lists:
    """Some users' best unseen items, beside their held-out pairs. All are on the CPU."""

    users: Tensor
    items: Tensor
    wanted: SparseMatrix
    popularity: Tensor

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        histories: SparseMatrix,
        held_out: SparseMatrix,
        k: int = max(CUTOFFS),
        users: Tensor | None = None,
        include_seen: bool = False,
    ) -> Self:
        def rank(rows: Tensor) -> Tensor:
            return rank_unseen(scorer, histories, rows, k, include_seen=include_seen).items.cpu()

        return cls.ranked_by(rank, held_out, users, histories.column_sums().cpu())

    @classmethod
    def for_window(
        cls,
        scorer: Scorer | Pipeline,
        window: Window,
        k: int = max(CUTOFFS),
        users: Tensor | None = None,
        known_items: int | None = None,
    ) -> Self:
        """By the window's rules on seen items, unwanted items and hidden items.

        Items beyond the first ``known_items`` are not listed.
        """
        past, allowed = window.past, listable(window, known_items)
        unwanted = Interactions(past.unwanted, past.shape, device=past.device)
        if isinstance(scorer, Pipeline):

            def rank(rows: Tensor) -> Tensor:
                own = rows.numpy(force=True)
                histories, hidden = past.histories.select(own), unwanted.histories.select(own)
                return torch.from_numpy(shortlisted(scorer, histories, own, k, hidden, allowed))

            return cls.ranked_by(rank, window.future, users, user_counts(past))

        barred = torch.from_numpy(np.flatnonzero(~allowed)).to(past.device)

        def score(history: SparseMatrix, rows: Tensor | None) -> Tensor:
            scores = scorer(history, rows)
            if len(unwanted) and rows is not None:
                own = unwanted.history.select(rows)
                scores[own.row, own.col] = -torch.inf
            return scores.index_fill_(1, barred, -torch.inf)

        return cls.of(score, past.history, window.future, k, users, include_seen=past.repeats)

    @classmethod
    def ranked_by(
        cls,
        rank: Callable[[Tensor], Tensor],
        held_out: SparseMatrix,
        users: Tensor | None,
        popularity: Tensor,
    ) -> Self:
        """``rank`` gives the lists of any users. Each shard calls it for its own."""
        users = users_with_pairs(held_out) if users is None else users
        if len(users) == 0:
            raise DataError("There are no held-out pairs to evaluate on.")
        items = current_shard().map_rows(rank, users)
        return cls(users.cpu(), items, held_out.select(users).to("cpu"), popularity)

    def select(self, mask: Tensor) -> Self:
        """The lists of some of these users."""
        rows = mask.nonzero().squeeze(1)
        wanted = self.wanted.select(rows)
        return replace(self, users=self.users[rows], items=self.items[rows], wanted=wanted)

    def metrics(self, cutoffs: Sequence[int] = CUTOFFS) -> dict[str, float]:
        return ranking_metrics(self.items, self.wanted.edge_index, self.popularity, cutoffs)

    @cached_property
    def hits(self) -> Tensor:
        """Whether each place of each list holds a wanted item."""
        rows = torch.arange(len(self.items)).unsqueeze(1)
        return self.wanted.contains(rows, self.items.clamp(min=0)) & (self.items != NO_ITEM)

    def per_user(self, k: int = 20) -> dict[str, Tensor]:
        """Each user's ``recall@k`` and ``ndcg@k``, for paired tests."""
        hits, wanted = self.hits[:, :k].double(), self.wanted.degree
        gain = 1 / torch.arange(2, hits.size(1) + 2, dtype=torch.float64).log2()
        ideal = gain.cumsum(0)[wanted.clamp(max=len(gain)) - 1]
        return {f"recall@{k}": hits.sum(1) / wanted, f"ndcg@{k}": hits @ gain / ideal}


def ranking_metrics(
    lists: Tensor, labels: Tensor, popularity: Tensor, cutoffs: Sequence[int]
) -> dict[str, float]:
    """Metrics of ``[rows, k]`` item lists against an ``edge_index`` of (row, item) labels."""
    num_items, kinds = len(popularity), _ACCURACY | OUTSIDE_METRICS
    accuracy = metrics.LinkPredMetricCollection(
        {f"{name}@{k}": metric(k) for k in cutoffs for name, metric in kinds.items()}
    )
    accuracy.update(_padded_past_catalogue(lists, num_items), labels)
    figures = {name: _local_value(metric) for name, metric in accuracy.items()}
    for k in cutoffs:
        listed = lists[:, :k]
        listed = listed[listed != NO_ITEM].unsqueeze(1)
        for name, metric in (
            ("coverage", metrics.LinkPredCoverage(1, num_items)),
            ("mean_popularity", metrics.LinkPredAveragePopularity(1, popularity)),
        ):
            metric.update(listed, labels)
            figures[f"{name}@{k}"] = _local_value(metric)
    return figures


def _local_value(metric: Any) -> float:
    # torchmetrics, if installed, wraps each instance's compute to average over any process group.
    return float(type(metric).compute(metric))


def _padded_past_catalogue(lists: Tensor, num_items: int) -> Tensor:
    # PyG would count -1 as the previous row's last item.
    return lists.masked_fill(lists == NO_ITEM, num_items)


def sample_users(pairs: SparseMatrix, count: int, seed: int) -> Tensor:
    """A seeded sample of the users that have a pair, in order."""
    users = users_with_pairs(pairs)
    order = torch.randperm(len(users), generator=torch.Generator().manual_seed(seed))
    return users[order[:count]].sort().values
