"""A whole run: train, choose, refit, and read the test pairs once. It knows no run folder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tvdiff_pyg.evaluation.final import Measurement, measure_test
from tvdiff_pyg.evaluation.ranking import make_scorer
from tvdiff_pyg.evaluation.thermodynamics import sampled_thermodynamics
from tvdiff_pyg.hardware import peak_gpu_memory, peak_memory
from tvdiff_pyg.models import Model, Scorer
from tvdiff_pyg.runs import Note, Result
from tvdiff_pyg.runs.events import Phase
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import build_model
from tvdiff_pyg.training.monitor import Monitor
from tvdiff_pyg.training.plan import wants_refit
from tvdiff_pyg.training.trainer import Observer, Trainer


@dataclass(frozen=True)
class Hooks:
    """What makes a run resumable and stoppable. By default it is neither."""

    checkpoints: Mapping[Phase, Checkpoints] = field(default_factory=dict)
    should_stop: Callable[[], bool] = lambda: False


class Selection(NamedTuple):
    """What the monitored pairs decided."""

    best_epochs: list[int]
    chosen: dict[str, Any]
    metrics: dict[str, float]
    stopped_early: bool
    train_seconds: float


class Outcome(NamedTuple):
    """A run's result, and the figures of single users, which need test pairs."""

    result: Result
    per_user: dict[str, Tensor]


_NO_HOOKS = Hooks()


def run_protocol(
    config: RunConfig, data: RunData, emit: Observer, hooks: Hooks = _NO_HOOKS
) -> Outcome:
    """Carry a run to its end, from whatever checkpoints it has."""
    device, protocol = data.train.device, config.training.protocol
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)

    model, selection = select(config, data, emit, hooks)

    refitted, refit_seconds = wants_refit(config) and data.validation.nnz > 0, 0.0
    if refitted:
        del model  # Freed before its successor is made.
        model, refit_seconds = _refit(config, data, selection.best_epochs, emit, hooks)
        model.choose(selection.chosen)

    scorer = make_scorer(model)
    thermodynamics = sampled_thermodynamics(model, scorer, config.data.split_seed)
    test = _test(scorer, data, emit)

    result = Result(
        model=config.model,
        protocol=protocol,
        best_epoch=selection.best_epochs[-1] if selection.best_epochs else None,
        refitted=refitted,
        validation=selection.metrics if protocol == "validation" else {},
        **test.figures,
        thermodynamics=thermodynamics.mean(model.temperature),
        chosen=selection.chosen,
        stopped_early=selection.stopped_early,
        train_seconds=selection.train_seconds,
        refit_seconds=refit_seconds,
        test_seconds=test.seconds,
        peak_memory_bytes=peak_memory(),
        peak_gpu_memory_bytes=peak_gpu_memory(device),
    )
    return Outcome(result, test.per_user | thermodynamics._asdict() if test.per_user else {})


def select(
    config: RunConfig, data: RunData, emit: Observer, hooks: Hooks = _NO_HOOKS
) -> tuple[Model[Any], Selection]:
    """Train on the training pairs, then choose the epoch and the scoring settings."""
    monitor = Monitor(data, config)
    model = build_model(config, data.train)
    checkpoints = hooks.checkpoints.get("train")
    trainer = Trainer(model, config.training, emit, checkpoints, hooks.should_stop, monitor=monitor)
    best_epochs = trainer.run()

    if monitor.split and (choices := model.scoring_choices()):
        emit(Note(message=f"Choosing {', '.join(choices)} on {monitor.split} pairs"))
    chosen = monitor.choose_scoring(model)

    return model, Selection(
        best_epochs=best_epochs,
        chosen=chosen,
        metrics=monitor.metrics(make_scorer(model)),
        stopped_early=trainer.patience_left == 0,
        train_seconds=trainer.state.train_seconds,
    )


def _refit(
    config: RunConfig, data: RunData, epochs: Sequence[int], emit: Observer, hooks: Hooks
) -> tuple[Model[Any], float]:
    """Fresh weights on training plus validation pairs, and the seconds that they took."""
    emit(Note(message="Refitting on training plus validation pairs"))
    model = build_model(config, data.known)
    checkpoints = hooks.checkpoints.get("refit")
    trainer = Trainer(
        model, config.training, emit, checkpoints, hooks.should_stop, refit_epochs=epochs
    )
    trainer.run()
    return model, trainer.state.train_seconds


def _test(scorer: Scorer, data: RunData, emit: Observer) -> Measurement:
    if data.test.nnz == 0:
        return Measurement(figures={}, per_user={}, seconds=0)
    emit(Note(message="Measuring on all test users"))
    return measure_test(scorer, data.known, data.test)
