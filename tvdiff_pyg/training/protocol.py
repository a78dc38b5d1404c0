"""A whole run: train, choose, refit, and read the test pairs once."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from tvdiff_pyg.evaluation.metrics import Lists
from tvdiff_pyg.evaluation.ranking import make_scorer
from tvdiff_pyg.hardware import peak_gpu_memory, peak_memory
from tvdiff_pyg.models import Model
from tvdiff_pyg.runs import Note, Result, RunFolder
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.tensors import save_tensors
from tvdiff_pyg.storage.trained import TrainedRun, build_model, evaluate_popularity
from tvdiff_pyg.training.monitor import Monitor
from tvdiff_pyg.training.plan import wants_refit
from tvdiff_pyg.training.trainer import Observer, Trainer


class Selection(NamedTuple):
    """What the monitored pairs decided."""

    best_epochs: list[int]
    chosen: dict[str, Any]
    metrics: dict[str, float]
    stopped_early: bool
    train_seconds: float


def select(
    config: RunConfig, data: RunData, emit: Observer, folder: RunFolder | None = None
) -> tuple[Model[Any], Selection]:
    """Train, and choose the epoch and the scoring settings. With no folder, nothing is saved."""
    monitor = Monitor(data, config)
    model = build_model(config, data.train)
    trainer = Trainer(model, config.training, emit, monitor)
    best_epochs = _run(trainer, folder)
    if monitor.split and model.scoring_choices():
        emit(
            Note(message=f"Choosing {', '.join(model.scoring_choices())} on {monitor.split} pairs")
        )
    chosen = monitor.choose_scoring(model)
    metrics = monitor.metrics(make_scorer(model))
    stopped_early = trainer.patience_left == 0
    return model, Selection(
        best_epochs, chosen, metrics, stopped_early, trainer.state.train_seconds
    )


def conduct(config: RunConfig, data: RunData, emit: Observer, folder: RunFolder | None) -> Result:
    """Carry a run to its end, from whatever checkpoints its folder has."""
    device, protocol = data.train.device, config.training.protocol
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    model, selection = select(config, data, emit, folder)

    refitted, refit_seconds = wants_refit(config) and data.validation.nnz > 0, 0.0
    if refitted:
        del model
        model, refit_seconds = _refit(config, data, selection.best_epochs, emit, folder)
        model.choose(selection.chosen)

    thermodynamics = TrainedRun(config, data, model).thermodynamics()
    test, popularity, test_seconds = {}, {}, 0.0
    if data.test.nnz:
        emit(Note(message="Measuring on all test users"))
        start = time.perf_counter()
        lists = Lists.of(make_scorer(model), data.known, data.test)
        test, test_seconds = lists.metrics(), time.perf_counter() - start
        popularity = evaluate_popularity(data)
        if folder is not None:
            per_user = lists.per_user() | thermodynamics._asdict()
            save_tensors(folder.users_file, {name: v.float() for name, v in per_user.items()})
    return Result(
        model=config.model,
        protocol=protocol,
        best_epoch=selection.best_epochs[-1] if selection.best_epochs else None,
        refitted=refitted,
        validation=selection.metrics if protocol == "validation" else {},
        test=test,
        popularity=popularity,
        thermodynamics=thermodynamics.mean(model.temperature),
        chosen=selection.chosen,
        stopped_early=selection.stopped_early,
        train_seconds=selection.train_seconds,
        refit_seconds=refit_seconds,
        test_seconds=test_seconds,
        peak_memory_bytes=peak_memory(),
        peak_gpu_memory_bytes=peak_gpu_memory(device),
    )


def _refit(
    config: RunConfig,
    data: RunData,
    epochs: Sequence[int],
    emit: Observer,
    folder: RunFolder | None,
) -> tuple[Model[Any], float]:
    emit(Note(message="Refitting on training plus validation pairs"))
    trainer = Trainer(build_model(config, data.known), config.training, emit, refit_epochs=epochs)
    _run(trainer, folder)
    return trainer.model, trainer.state.train_seconds


def _run(trainer: Trainer, folder: RunFolder | None) -> list[int]:
    if folder is not None:
        trainer.checkpoints = Checkpoints(folder, trainer.phase)
        trainer.should_stop = folder.stop_file.exists
    return trainer.run()
