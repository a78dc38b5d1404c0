"""A model as the denoiser of a ranking pipeline, which is its last stage."""

from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import numpy as np
import torch

from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.interactions.histories import Histories
from tvdiff_pyg.models.base import InnerProductScorer, Model
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.links import Floats, Items, find
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.ranking.query import Query
from tvdiff_pyg.ranking.ranker import Ranker
from tvdiff_pyg.ranking.signals.denoiser import Denoiser
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.shard import current_shard

_PROBED_USERS = 32


def wants_ranker(model: Model[Any]) -> bool:
    return isinstance(model.settings, RankerSettings) and model.settings.ranker


def pipeline_of(model: Model[Any], index: Index, weights: Ranker | Blend) -> Pipeline:
    """The model under a ranker, or in a fixed blend."""
    return Pipeline(index.with_denoiser(denoiser_of(model)), weights, model.settings.candidates)


def denoiser_of(model: Model[Any]) -> Denoiser | None:
    """The model's scorer as a signal: as plain arrays, if those give the same vectors."""
    if not model.has_denoiser:
        return None
    with torch.no_grad():
        scorer, lock = model.eval().scorer(), Lock()
    compute = scorer.encode if isinstance(scorer, InnerProductScorer) else scorer

    def through_model(histories: Histories, _: Floats) -> Floats:
        with lock, torch.no_grad(), explaining_memory_errors(model.device, training=False):
            result = compute(histories.as_tensors(model.num_items, model.device), None)
        return result.float().contiguous().numpy(force=True)

    if not isinstance(scorer, InnerProductScorer):
        return _WholeRows(np.zeros((model.num_items, 0), np.float32), through_model)
    share = current_shard().share
    items = share(scorer.items.float().contiguous().numpy(force=True))
    if scorer.user_branch:
        # A subclass, or a longer chain, may compute something else.
        branch, known = scorer.user_branch(), model.interactions.histories
        branch = replace(branch, inputs=share(branch.inputs))
        probe = known.select(np.flatnonzero(known.degree)[:_PROBED_USERS])
        if np.allclose(branch(probe, items), through_model(probe, items), rtol=1e-3, atol=1e-4):
            return Denoiser(items, branch)
    return Denoiser(items, through_model)


@dataclass(frozen=True)
class _WholeRows(Denoiser):
    """For a scorer that is no inner product. What it encodes is a score for every item."""

    def best_of(self, query: Query, pool: Items) -> Items:
        every = np.tile(np.arange(len(self.items), dtype=np.int32), (query.num_rows, 1))
        return super().best_of(query, np.where(find(query.barred, every) < 0, every, -1))

    def scores(self, query: Query, items: Items) -> Floats:
        return np.take_along_axis(self.users(query), items, 1)
