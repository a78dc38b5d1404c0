"""A whole run: train, choose, refit, read the test pairs once, deploy. It knows no run folder."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tvdiff_pyg.distributed.group import current_process_group
from tvdiff_pyg.evaluation.final import Measurement
from tvdiff_pyg.evaluation.metrics import users_with_pairs
from tvdiff_pyg.hardware import peak_gpu_memory, peak_memory, seeded
from tvdiff_pyg.models import Model, Popularity, Scorer
from tvdiff_pyg.models.last_stage import denoiser_of, pipeline_of, wants_ranker
from tvdiff_pyg.models.recent_popularity.model import RecentPopularity
from tvdiff_pyg.progress import Headway, listening
from tvdiff_pyg.ranking.blend import Blend
from tvdiff_pyg.ranking.fitting import fit_ranker, signal_shares
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.ranking.ranker import Ranker
from tvdiff_pyg.ranking.signals.item_graph import ItemGraph
from tvdiff_pyg.ranking.signals.trend import Trend
from tvdiff_pyg.ranking.stored import Known
from tvdiff_pyg.runs import Note, Result
from tvdiff_pyg.runs.events import Phase
from tvdiff_pyg.settings import RunConfig, model_info
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.trained import TrainedRun, build_model
from tvdiff_pyg.training.monitor import Monitor
from tvdiff_pyg.training.plan import wants_refit
from tvdiff_pyg.training.trainer import Observer, Trainer


@dataclass(frozen=True)
class Hooks:
    """What makes a run resumable and stoppable. By default it is neither."""

    checkpoints: Mapping[Phase, Checkpoints] = field(default_factory=dict)
    should_stop: Callable[[], bool] = lambda: False

    def stoppable(self) -> AbstractContextManager[None]:
        """Let a stop end any long task. It is not for measuring an epoch, which is unsaved."""

        def stop_if_asked(headway: Headway) -> None:
            is_asked = self.should_stop() or current_process_group().interrupted
            if is_asked and not headway.is_finished:
                raise KeyboardInterrupt

        return listening(stop_if_asked)


class Choices(NamedTuple):
    """What the monitored pairs decided."""

    best_epochs: list[int]
    chosen: dict[str, Any]
    metrics: dict[str, float]
    stopped_early: bool
    train_seconds: float
    ranker: Ranker | None = None
    ranker_seconds: float = 0
    signal_shares: Mapping[str, float] = {}


class Outcome(NamedTuple):
    """A run's result, the figures of single users, which need test pairs, and its index."""

    result: Result
    per_user: dict[str, Tensor]
    served: tuple[Pipeline, Known] | None


_NO_HOOKS = Hooks()
_PHASE_NOTES = {
    "refit": "Refitting on training plus validation pairs",
    "deploy": "Training the model to deploy, on every row",
}


def run_protocol(
    config: RunConfig, data: RunData, emit: Observer, hooks: Hooks = _NO_HOOKS
) -> Outcome:
    """Carry a run to its end, from whatever checkpoints it has."""
    device, protocol = torch.device(data.train_rows.device), config.training.protocol
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)

    model, selection = select(config, data, emit, hooks)
    data.rows_of("train").drop_views()

    refitted, refit_seconds = wants_refit(config) and data.validation.nnz > 0, 0.0
    if refitted:
        del model  # Freed before its successor is made.
        model, refit_seconds = _retrain("refit", config, data, selection, emit, hooks)

    run = TrainedRun(config, data, model, selection.ranker, "refit" if refitted else "train")
    thermodynamics, temperature = run.thermodynamics(), model.temperature
    with hooks.stoppable():
        test = _test(run, emit)

    deploy_seconds = 0.0
    if config.training.deploy:
        del model, run
        data.rows_of("refit").drop_views()
        model, deploy_seconds = _retrain("deploy", config, data, selection, emit, hooks)
        run = TrainedRun(config, data, model, selection.ranker, "deploy")
    with hooks.stoppable():
        served = run.served
    current_process_group().barrier()  # A process that left sooner would be taken for lost.

    result = Result(
        model=config.model,
        protocol=protocol,
        best_epoch=selection.best_epochs[-1] if selection.best_epochs else None,
        refitted=refitted,
        ranked=selection.ranker is not None,
        signal_shares=dict(selection.signal_shares),
        deployed=config.training.deploy,
        validation=selection.metrics if protocol == "validation" else {},
        **test.figures,
        thermodynamics=thermodynamics.mean(temperature),
        chosen=selection.chosen,
        stopped_early=selection.stopped_early,
        train_seconds=selection.train_seconds,
        ranker_seconds=selection.ranker_seconds,
        refit_seconds=refit_seconds,
        deploy_seconds=deploy_seconds,
        test_seconds=test.seconds,
        peak_memory_bytes=peak_memory(),
        peak_gpu_memory_bytes=peak_gpu_memory(device),
    )
    per_user = test.per_user | thermodynamics._asdict() if test.per_user else {}
    return Outcome(result, per_user, served)


def select(
    config: RunConfig, data: RunData, emit: Observer, hooks: Hooks = _NO_HOOKS
) -> tuple[Model[Any], Choices]:
    """Train on the training pairs, choose the epoch, then fit the ranker or choose the blend."""
    data = data.before_test
    monitor, model = Monitor(data, config), build_model(config, data.train_rows)
    can_rank = wants_ranker(model) and monitor.split == "validation"
    start = time.perf_counter()
    with hooks.stoppable():
        index = monitor.index_for(model.settings) if can_rank else None
    index_seconds = time.perf_counter() - start
    if monitor.split and not model_info(config.model).closed_form:
        for name, scorer in _baselines(model, index):
            emit(_figures_note(monitor, monitor.metrics(scorer, scores_empty_history=True), name))

    checkpoints = hooks.checkpoints.get("train")
    trainer = Trainer(model, config.training, emit, checkpoints, hooks.should_stop, monitor=monitor)
    trained = Choices(
        trainer.run(), {}, {}, trainer.patience_left == 0, trainer.state.train_seconds
    )
    del trainer  # Its copy of the best weights makes room for the examples.

    start = time.perf_counter()
    with hooks.stoppable():
        ranker = index and _fit_ranker(model, index, config, data, emit)
    if index and ranker:
        seconds, chosen = time.perf_counter() - start, monitor.choose_scoring(model)
        pipeline = pipeline_of(model, index, ranker)
        emit(whole := _figures_note(monitor, monitor.metrics(replace(pipeline, held_out=True))))
        return model, trained._replace(
            chosen=chosen,
            metrics=whole.figures,
            ranker=ranker,
            ranker_seconds=index_seconds + seconds,
            signal_shares=signal_shares(pipeline, monitor.questions()),
        )

    chosen = {}
    if wants_ranker(model):
        emit(Note(message="Too few validation pairs to train a ranker, so the blend is fixed"))
        model.choose(chosen := {"ranker": False})
    if monitor.split and (choices := model.scoring_choices()):
        emit(Note(message=f"Choosing {', '.join(choices)} on {monitor.split} pairs"))
    chosen |= monitor.choose_scoring(model)
    return model, trained._replace(chosen=chosen, metrics=monitor.measure(model))


def _baselines(model: Model[Any], index: Index | None) -> Iterator[tuple[str, Scorer | Pipeline]]:
    """Something to go by while the epochs run."""
    if (rows := model.interactions).timestamp is None:
        yield "popularity", Popularity(rows).scorer()
    else:
        yield "trend", RecentPopularity(rows).scorer()
    if index and ItemGraph.name in index.signals:
        hop = replace(index, signals={n: index.signals[n] for n in (ItemGraph.name, Trend.name)})
        yield "one hop", Pipeline(hop, Blend(), model.settings.candidates)


def _figures_note(monitor: Monitor, figures: dict[str, float], baseline: str = "") -> Note:
    who = f"The baseline '{baseline}'" if baseline else "With its ranker, the model"
    shown = " ".join(f"{name} {figures[name]:.4f}" for name in ("recall@20", "ndcg@20"))
    return Note(message=f"{who} gives {monitor.split} {shown}", figures=figures, baseline=baseline)


def _fit_ranker(
    model: Model[Any], index: Index, config: RunConfig, data: RunData, emit: Observer
) -> Ranker | None:
    """Every process ends with the first one's weights."""
    emit(Note(message="Training the ranker on validation pairs"))
    with seeded(model.device, config.training.seed, 4):
        index = index.with_denoiser(denoiser_of(model))
        ranker = fit_ranker(index, data.validation_window, model.settings)
    if ranker is None:
        return None
    own = {name: torch.from_numpy(array) for name, array in ranker.arrays().items()}
    first = current_process_group().broadcast_tensors(own)
    return Ranker.from_arrays(
        ranker.names, {name: each.numpy(force=True) for name, each in first.items()}
    )


def _retrain(
    phase: Phase, config: RunConfig, data: RunData, choice: Choices, emit: Observer, hooks: Hooks
) -> tuple[Model[Any], float]:
    """Fresh weights on a later phase's rows, and the seconds that they took."""
    emit(Note(message=_PHASE_NOTES[phase]))
    model = build_model(config, data.rows_of(phase))
    checkpoints, stop = hooks.checkpoints.get(phase), hooks.should_stop
    trainer = Trainer(
        model,
        config.training,
        emit,
        checkpoints,
        stop,
        phase=phase,
        refit_epochs=choice.best_epochs,
    )
    trainer.run()
    model.choose(choice.chosen)
    return model, trainer.state.train_seconds


def _test(judged: TrainedRun, emit: Observer) -> Measurement:
    if judged.data.test.nnz == 0:
        return Measurement(figures={}, per_user={}, seconds=0)
    sampled, everyone = len(judged.test_users), len(users_with_pairs(judged.data.test))
    whom = "all" if sampled == everyone else f"{sampled:,} of the {everyone:,}"
    emit(Note(message=f"Measuring on {whom} test users"))
    return judged.measure()
