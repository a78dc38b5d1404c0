"""A trained run, with all that a request needs computed once."""

from collections.abc import Mapping
from functools import cached_property
from threading import Lock

import torch
from torch import Tensor

from tvdiff_pyg.errors import ServingError
from tvdiff_pyg.interactions import History
from tvdiff_pyg.models import InnerProductScorer
from tvdiff_pyg.models.base import BlendedScorer
from tvdiff_pyg.options import spells_flags
from tvdiff_pyg.serving.catalogue import Catalogue
from tvdiff_pyg.serving.vocabulary import DataFilter, Vocabulary
from tvdiff_pyg.settings import DataSettings, model_info
from tvdiff_pyg.settings.plugins import OUTSIDE_MODELS
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.storage.trained import TrainedRun

# How each filter's reason begins in a run's count of dropped rows.
_FILTER_REASONS = {
    "min_rating": "rating below",
    "min_user_items": "user with fewer",
    "min_item_users": "item with fewer",
}


class ServedRun:
    """The scorer, the histories, and the ids and titles of their rows and columns.

    Args:
        trained: The run.
        dropped: How many rows of its data were left out, by reason.
        titles: Titles by item id, which take precedence over the run's own.
    """

    def __init__(
        self,
        trained: TrainedRun,
        dropped: Mapping[str, int],
        titles: Mapping[str, str] | None = None,
    ) -> None:
        ids, filters = trained.data.ids, _data_filters(trained.config.data, dropped)
        self.title = trained.config.title
        self.info = model_info(trained.config.model)
        self.scorer = trained.scorer
        self.graph = trained.learnt
        self.histories = trained.data.histories
        rows = trained.data.train_rows
        self.repeats, self.ordered = rows.repeats, rows.ordered
        self.weighted = rows.edge_weight is not None
        self.has_ranker = trained.ranker is not None
        self.catalogue = Catalogue(ids.catalogue)
        self.device = self.histories.device
        self.users = Vocabulary("user", ids.users, filters)
        self.items = Vocabulary("item", ids.items, filters)
        self.titles = ids.titles or [""] * len(ids.items)
        if titles:
            self.titles = list(map(titles.get, ids.items, self.titles))
        self._trained = trained
        self.lock = Lock()  # A scorer need not be safe to call from two threads.

    @cached_property
    def popularity(self) -> Tensor:
        return self.histories.column_sums()

    @cached_property
    def trend(self) -> Tensor:
        """The model's scores for an empty history. Read them only if it :attr:`has_trend`."""
        nothing = torch.empty(2, 0, dtype=torch.long, device=self.device)
        empty = SparseMatrix.from_edge_index(nothing, (1, len(self.items.ids)))
        return self.score(History.of(empty))[0]

    @property
    def has_trend(self) -> bool:
        """Whether the model's list for an empty history means anything."""
        return self._trained.scores_empty_history or not self.personalizes

    @cached_property
    def trained_items(self) -> list[bool]:
        """Whether each item tells the model anything: by a training pair, or by its features."""
        trained = self.graph.column_sums() > 0
        features = self._trained.model.interactions.features
        if features and _reads_features(self._trained):
            trained[: len(features.described)] |= features.described
        return trained.tolist()

    @cached_property
    def cold_users(self) -> set[int]:
        """The users of whom the model can tell nothing, so that their scores are arbitrary."""
        if not self.personalizes:
            return set()
        cold = torch.ones(len(self.users.ids), dtype=torch.bool, device=self.device)
        cold[self.graph.row] = False
        if self.info.serves_baskets and cold.any():
            trained = torch.tensor(self.trained_items, device=self.device)
            cold[self.histories.row[trained[self.histories.col]]] = False
        return set(cold.nonzero().flatten().tolist())

    @cached_property
    def users_without_history(self) -> set[int]:
        """The cold users who have no pair at all, such as a matrix's empty rows."""
        empty = (self.histories.layout.host_degree == 0).nonzero().flatten()
        return self.cold_users.intersection(empty.tolist())

    @property
    def personalizes(self) -> bool:
        return self.info.name not in ("popularity", "recent-popularity")

    @property
    def vectors(self) -> InnerProductScorer | None:
        """The scorer if it is an inner product, or else the part of it that is one."""
        vectors = self.scorer.vectors if isinstance(self.scorer, BlendedScorer) else self.scorer
        return vectors if isinstance(vectors, InnerProductScorer) else None

    @cached_property
    def item_lengths(self) -> Tensor:
        """The length of each of the :attr:`vectors`' items."""
        assert self.vectors is not None
        lengths: Tensor = torch.linalg.vector_norm(self.vectors.items.detach(), dim=1)
        return lengths.clamp(min=1e-12)

    def history_of(self, user: int) -> History:
        return self.histories.select(torch.tensor([user]))

    def score(self, histories: History, users: Tensor | None = None) -> Tensor:
        """A fresh block of scores, for the histories of these users or else of new ones."""
        with self.lock, torch.no_grad():
            return self.scorer(histories, None if users is None else users.to(self.device))

    def signal_effects(self, history: History, item: int) -> dict[str, float]:
        with self.lock:
            return self._trained.signal_effects(history, item)

    def require_baskets(self, task: str) -> None:
        if not self.info.serves_baskets:
            raise ServingError(
                f"{self.title} does not score from a history alone, so it cannot {task}. Train a "
                "model that serves baskets, such as tvdiff or ease"
                + (": `tvdiff-pyg models` lists them." if spells_flags() else ".")
            )


def _reads_features(trained: TrainedRun) -> bool:
    """An outside model is taken to read the features that it was given."""
    name, settings = trained.config.model, trained.model.settings
    if trained.ranker is not None and "content" not in settings.left_out:
        return True
    by_design = name in OUTSIDE_MODELS or model_info(name).needs == "features"
    return by_design or getattr(settings, "item_features", False)


def _data_filters(settings: DataSettings, dropped: Mapping[str, int]) -> list[DataFilter]:
    return [
        DataFilter(setting, int(value) if value == int(value) else value, rows)
        for setting, start in _FILTER_REASONS.items()
        for reason, rows in dropped.items()
        if reason.startswith(start) and rows and (value := getattr(settings, setting)) is not None
    ]
