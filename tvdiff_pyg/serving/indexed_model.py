"""Serving a run from its index, which needs no torch."""

from functools import cached_property
from typing import cast

import numpy as np

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.ranking.past import Past
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.ranking.signals.cart import Cart
from tvdiff_pyg.ranking.stored import Known
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.serving.model import KnownRun, Log, Together, Vectors

_LEFT_OUT = (
    "the ranker and its other signals, which reorder each user's best items. Train with "
    "filter_weight=0 and neighbor_weight=0 for vectors that give the whole score"
)


class IndexedModel(KnownRun):
    """A ``Pipeline`` as a ``ServedModel``."""

    scores_empty_history = True

    def __init__(self, folder: RunFolder, device: str, pipeline: Pipeline, known: Known) -> None:
        super().__init__(folder.ids(), known)
        self._folder = RunFolder(folder.path.resolve())  # A link may move before the log is read.
        self.device, self.scoring = device, pipeline
        facts = pipeline.index.facts
        self.weighted, self.has_orders = facts.weighted, facts.has_orders
        self.has_ranker = not isinstance(pipeline.weights, Blend)
        self.log_shares = pipeline.log_shares if self.has_ranker else None

    @cached_property
    def log(self) -> Log:
        rows = self._rows()
        return Log(rows.user, rows.item, rows.timestamp)

    @cached_property
    def vectors(self) -> Vectors | None:
        pipeline, denoiser = self.scoring, self.scoring.index.denoiser
        if denoiser is None or not denoiser.items.size:
            return None
        later = len(self.ids.items) - len(denoiser.items)
        items = np.pad(denoiser.items, ((0, later), (0, 0))) if later else denoiser.items
        left_out = pipeline.weights.left_out() if isinstance(pipeline.weights, Blend) else _LEFT_OUT
        return Vectors(items, lambda rows, _: denoiser.encode(rows), left_out)

    @cached_property
    def together(self) -> Together:
        cart = self.scoring.index.signals.get(Cart.name) or Cart.build(Past(self._rows()))
        return cast(Cart, cart).together

    def signal_effects(self, history: Histories, item: int) -> dict[str, float]:
        pipeline = self.scoring
        items, _, effects = pipeline.effects(pipeline.query(history))
        found, signals = items == item, pipeline.index.signals
        return {
            signals[name].title: float(e[found][0]) for name, e in effects.items() if found.any()
        }

    def _rows(self) -> Interactions:
        from tvdiff_pyg.storage.run_data import RunData

        return RunData.load(self._folder).served_rows
