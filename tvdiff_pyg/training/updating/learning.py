"""Judging the old model on the new rows, and then learning them. It knows no run folder."""

import math
from typing import Any

import torch

from tvdiff_pyg.evaluation.final import Measurement, measure_test
from tvdiff_pyg.hardware import seeded
from tvdiff_pyg.interactions.splits import earlier_windows
from tvdiff_pyg.interactions.windows import Window
from tvdiff_pyg.models import Model
from tvdiff_pyg.ranking.fitting import updated_ranker
from tvdiff_pyg.ranking.ranker import Ranker
from tvdiff_pyg.runs import Result
from tvdiff_pyg.storage.trained import TrainedRun, build_model
from tvdiff_pyg.training.updating.plan import UpdatePlan

_LEAST_SHARE_OF_EPOCHS = 0.1


def judge(parent: TrainedRun, plan: UpdatePlan) -> Measurement:
    """The figures of the lists that the parent served, against the rows that came after them."""
    window = Window(plan.past, plan.added)
    if window.future.nnz == 0:
        return Measurement(figures={}, per_user={}, seconds=0)
    before = next(earlier_windows(window), Window(plan.past, plan.past[:0]))
    return measure_test(
        parent.scoring_after(plan.past), window, before, known_items=len(parent.data.ids.items)
    )


def default_epochs(parent: TrainedRun, result: Result, plan: UpdatePlan) -> tuple[int, float]:
    """Of the epochs that the first run chose, twice the share of the rows that is unlearnt.

    Epochs are whole, so that every row has its turn. The second number shrinks their steps by as
    much as they were rounded up, or a long chain of updates would overfit.
    """
    unlearnt = 1 - len(parent.model.interactions) / len(plan.data.train_rows)
    epochs = min(max(2 * unlearnt, _LEAST_SHARE_OF_EPOCHS), 1) * (result.best_epoch or 1)
    return math.ceil(epochs), epochs / math.ceil(epochs)


def grown_model(parent: TrainedRun, plan: UpdatePlan, learning_rate_share: float) -> Model[Any]:
    """A model of every row, with the parent's weights for the users and items that it had."""
    model = build_model(plan.config, plan.data.train_rows)
    with torch.no_grad():
        model.warm_start(parent.model)
    rates = {name: rate for name, rate in model.settings if name.endswith("learning_rate") and rate}
    model.choose({name: rate * learning_rate_share for name, rate in rates.items()})
    return model


def grown_ranker(parent: TrainedRun, plan: UpdatePlan) -> Ranker | None:
    """The parent's ranker, trained on now that there are newer rows."""
    if not (parent.ranker and parent.pipeline and len(plan.added)):
        return parent.ranker
    added, settings = Window(plan.past, plan.added), parent.model.settings
    with seeded(torch.device("cpu"), plan.config.training.seed, len(plan.past)):
        return updated_ranker(parent.pipeline, added, plan.data.train_rows, settings)
