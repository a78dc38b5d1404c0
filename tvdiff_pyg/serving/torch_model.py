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
from tvdiff_pyg.interactions import History
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.models.base import InnerProductScorer
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.signals.cart import Cart
from tvdiff_pyg.serving.dense import LEADING, finite
from tvdiff_pyg.serving.model import KnownRun, Log, Together, Vectors
from tvdiff_pyg.storage.trained import TrainedRun


class TorchModel(KnownRun):
    """A ``TrainedRun`` with no index as a ``ServedModel``. It is its own ``Scoring``."""

    has_ranker, log_shares = False, None

    def __init__(self, trained: TrainedRun) -> None:
        super().__init__(trained.data.ids, trained.known)
        self._trained, self._lock = trained, Lock()  # A scorer need not be safe in two threads.
        self.device, self.scoring, rows = str(trained.model.device), self, trained.data.served_rows
        self.weighted, self.has_orders = rows.weight is not None, rows.order_key is not None
        self.scores_empty_history = trained.model.scores_empty_history
        self.log = Log(rows.user, rows.item, rows.timestamp)
        with self._working():
            self.scorer = trained.scorer

    @property
    def block_rows(self) -> int:
        return rows_per_block(self._trained.model.graph)

    def __call__(self, histories: Histories, users: NDArray[np.int64] | None = None) -> "_Block":
        with self._working():
            history, rows = self._as_tensors(histories, users)
            return _Block(self.scorer(history, rows), history)

    @cached_property
    def vectors(self) -> Vectors | None:
        if not isinstance(part := self.scorer, InnerProductScorer):
            return None

        def encode(histories: Histories, users: NDArray[np.int64]) -> NDArray[np.float32]:
            with self._working():
                return part.encode(*self._as_tensors(histories, users)).float().numpy(force=True)

        return Vectors(part.items.float().numpy(force=True), encode, left_out=None)

    @cached_property
    def together(self) -> Together:
        return Cart.build(Past(self._trained.data.served_rows)).together

    def signal_effects(self, history: Histories, item: int) -> dict[str, float]:
        return {}

    def _as_tensors(
        self, histories: Histories, users: NDArray[np.int64] | None
    ) -> tuple[History, Tensor | None]:
        rows = None if users is None else torch.tensor(users, dtype=torch.long, device=self.device)
        return histories.as_tensors(len(self.ids.items), self.device), rows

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
