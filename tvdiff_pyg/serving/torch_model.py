"""Serving a torch model, which scores a block of users against every item."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tvdiff_pyg.evaluation.ranking import NO_ITEM, rows_per_block, top_k
from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.models.base import BlendedScorer, InnerProductScorer
from tvdiff_pyg.ranking.histories import Histories
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.serving.dense import LEADING, finite
from tvdiff_pyg.serving.model import Log, Vectors
from tvdiff_pyg.settings import model_info
from tvdiff_pyg.settings.plugins import OUTSIDE_MODELS
from tvdiff_pyg.sparse.layout import Layout
from tvdiff_pyg.storage.trained import TrainedRun


class TorchModel:
    """A ``TrainedRun`` as a ``ServedModel``. It is its own ``Scoring``."""

    def __init__(self, folder: RunFolder, device: str) -> None:
        self._trained = trained = TrainedRun.load(folder.path, device)
        self._lock = Lock()  # A scorer need not be safe to call from two threads.
        self.ids, self.device, self.scoring = trained.data.ids, str(trained.model.device), self
        self.weighted = trained.data.train_rows.edge_weight is not None
        self.has_ranker = trained.ranker is not None
        self.scores_empty_history = trained.scores_empty_history
        rows = trained.data.served_rows
        self.guests, self.has_orders, self.together = rows.guests, rows.order_key is not None, None
        unwanted = Interactions(rows.unwanted, rows.shape)
        self.unwanted = _as_arrays(unwanted.history) if len(unwanted) else None
        with self._working():
            self.scorer, self.histories = trained.scorer, _as_arrays(trained.data.histories)

    @property
    def block_rows(self) -> int:
        return rows_per_block(self._trained.data.histories)

    def __call__(self, histories: Histories, users: NDArray[np.int64] | None = None) -> "_Block":
        with self._working():
            history, rows = self._as_tensors(histories, users)
            return _Block(self.scorer(history, rows), history)

    @cached_property
    def log(self) -> Log:
        rows = self._trained.data.served_rows
        return Log(rows.user, rows.item, rows.timestamp)

    @cached_property
    def popularity(self) -> NDArray[np.floating]:
        return np.bincount(self.histories.item, minlength=len(self.ids.items)).astype(np.float32)

    @cached_property
    def trained_users(self) -> NDArray[np.bool_]:
        return (self._trained.learnt.degree > 0).numpy(force=True)

    @cached_property
    def trained_items(self) -> NDArray[np.bool_]:
        trained = self._trained.learnt.column_sums() > 0
        features = self._trained.model.interactions.features
        if features and self._reads_features():
            trained[: len(features.described)] |= trained.new_tensor(features.described)
        return trained.numpy(force=True)

    @cached_property
    def vectors(self) -> Vectors | None:
        scorer = self.scorer
        part = scorer.vectors if isinstance(scorer, BlendedScorer) else scorer
        if not isinstance(part, InnerProductScorer):
            return None

        def encode(histories: Histories, users: NDArray[np.int64]) -> NDArray[np.float32]:
            with self._working():
                return part.encode(*self._as_tensors(histories, users)).float().numpy(force=True)

        left_out = scorer.left_out if isinstance(scorer, BlendedScorer) else None
        return Vectors(part.items.float().numpy(force=True), encode, left_out)

    def signal_effects(self, history: Histories, item: int) -> dict[str, float]:
        with self._working():
            return self._trained.signal_effects(self._as_tensors(history, None)[0], item)

    def _reads_features(self) -> bool:
        """An outside model is taken to read the features that it was given."""
        name, settings = self._trained.config.model, self._trained.model.settings
        if self.has_ranker and "content" not in settings.left_out:
            return True
        by_design = name in OUTSIDE_MODELS or model_info(name).needs == "features"
        return by_design or getattr(settings, "item_features", False)

    def _as_tensors(
        self, histories: Histories, users: NDArray[np.int64] | None
    ) -> tuple[History, Tensor | None]:
        order = np.lexsort((histories.item, histories.row))  # As the model was trained.
        _, item, weight, times_had, time = histories
        columns = item.astype(np.int64), weight, times_had, histories.steps_back, time
        col, *others = (torch.from_numpy(column[order]).to(self.device) for column in columns)
        layout = Layout.from_degree(torch.from_numpy(histories.degree), col, len(self.ids.items))
        rows = None if users is None else torch.tensor(users, dtype=torch.long, device=self.device)
        return History(layout, torch.ones_like(others[0]), *others), rows

    @contextmanager
    def _working(self) -> Iterator[None]:
        device = self._trained.model.device
        with self._lock, torch.no_grad(), explaining_memory_errors(device, training=False):
            yield


class _Block:
    """The ``Scores`` of a tensor, which stays on its device."""

    def __init__(self, scores: Tensor, seen: History) -> None:
        self._scores = scores
        own = scores[seen.row, seen.col]
        items, values = top_k(scores, LEADING, exclude=seen)
        scores[seen.row, seen.col] = own
        self._counts = (items != NO_ITEM).sum(1).tolist()
        self._items, self._values = items.numpy(force=True), values.double().numpy(force=True)

    def leading(self, row: int) -> tuple[NDArray[np.integer], NDArray[np.floating]]:
        return self._items[row, : self._counts[row]], self._values[row, : self._counts[row]]

    def of(self, row: int, items: NDArray[np.integer]) -> NDArray[np.floating]:
        columns = torch.tensor(items, dtype=torch.long, device=self._scores.device)
        return finite(self._scores[row, columns].double().numpy(force=True))


def _as_arrays(history: History) -> Histories:
    start = history.layout.rowptr.long()
    order = (start[history.row] + history.steps_back).argsort()
    columns = history.col.int(), history.weight, history.count, history.time
    return Histories(start.numpy(force=True), *(c[order].numpy(force=True) for c in columns))
