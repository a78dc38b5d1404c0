"""The one training loop. It knows no model by name, and is the same on any number of devices."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import psutil
import torch
from torch import Tensor

from tvdiff_pyg.distributed.group import ProcessGroup, current_process_group
from tvdiff_pyg.errors import TrainingError
from tvdiff_pyg.evaluation.ranking import make_scorer
from tvdiff_pyg.hardware import allow_tf32, peak_gpu_memory, seeded
from tvdiff_pyg.models import Model, Stage
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import EpochFinished, Event, Note, Progress
from tvdiff_pyg.runs.events import Phase
from tvdiff_pyg.settings import TrainingSettings
from tvdiff_pyg.storage.checkpoint import Checkpoints, TrainingState, Weights, restore
from tvdiff_pyg.training.accumulation import GradientAccumulator
from tvdiff_pyg.training.compiled import training_stages
from tvdiff_pyg.training.monitor import DECIDING_METRIC, Monitor
from tvdiff_pyg.training.parallel.placement import Replicated, placement_of

Observer = Callable[[Event], None]

_PROGRESS_SECONDS = 1.0
# Bounded activations keep a wrecked model's loss finite, so absurd weights count as well, and so
# does a loss that stays far above the untrained one.
_ABSURD_WEIGHT = 100
_BLOWN_RATIO = 20
_BLOWN_EPOCHS = 3


@dataclass
class Trainer:
    """Takes a model through its fit and its stages, and leaves it holding the best weights.

    Attributes:
        should_stop: Asked at each step. A stop raises ``KeyboardInterrupt``.
        monitor: Measures each epoch. Without held-out pairs, the last epoch is the best.
        refit_epochs: In a later phase, the exact length of each stage.
        group: Those who train together, usually one. Only rank 0 has ``checkpoints``.
    """

    model: Model[Any]
    settings: TrainingSettings
    emit: Observer
    checkpoints: Checkpoints | None = None
    should_stop: Callable[[], bool] = lambda: False
    monitor: Monitor | None = None
    phase: Phase = "train"
    refit_epochs: Sequence[int] | None = None
    group: ProcessGroup = field(default_factory=current_process_group)

    state: TrainingState = field(default_factory=TrainingState, init=False)
    _best: Weights = field(default_factory=dict, init=False)
    _best_is_saved: bool = field(default=True, init=False)
    _saved_at: float = field(default_factory=time.monotonic, init=False)

    @property
    def patience_left(self) -> int | None:
        if self.monitor is None or self.monitor.split is None:
            return None
        return self.settings.patience - (self.state.epoch - self.state.best_epoch)

    def run(self) -> list[int]:
        """Train, from the checkpoint if there is one, and return each stage's best epoch."""
        state = self.checkpoints.state() if self.checkpoints else None
        saved = self.group.broadcast_json(state.model_dump() if state else None)
        if saved is None:
            self._fit()
        if self.settings.compile:
            self.emit(Note(message="Compiling the step, which the first epoch waits for"))
        stages = training_stages(self.model, self.settings)
        if saved is not None:
            self.state = TrainingState(**saved)
            self._restore(stages[self.state.stage])
        if not stages:
            if self.checkpoints:
                self.checkpoints.save_fitted(self.model.state_dict())
            return []
        while True:
            self._run_stage(stages[self.state.stage])
            best_epochs = [*self.state.best_epochs, self.state.best_epoch]
            if len(best_epochs) == len(stages):
                return best_epochs
            seconds = self.state.train_seconds
            self.state = TrainingState(best_epochs=best_epochs, train_seconds=seconds)

    def _restore(self, stage: Stage) -> None:
        last, best = self.checkpoints.load() if self.checkpoints else ({}, {})
        self.model.load_weights(restore(self._placement.receive(last), stage.optimizer))
        self._best = self._placement.receive(best)

    def _fit(self) -> None:
        if type(self.model).fit is not Model.fit:
            self.emit(Note(message="Preparing the model"))
        start = time.perf_counter()
        with self._seeded(0), torch.no_grad():
            self._placement.fit()
        if self.model.device.type == "cuda":
            torch.cuda.synchronize(self.model.device)
        self.state.train_seconds += time.perf_counter() - start

    def _run_stage(self, stage: Stage) -> None:
        state = self.state
        cap = self.settings.epochs if self.refit_epochs is None else self.refit_epochs[state.stage]
        if state.epoch == 0 and stage.begin:
            with self._seeded(1, state.stage), torch.no_grad():
                stage.begin()
        blown_epochs = 0
        while state.epoch < cap and self.patience_left != 0:
            state.epoch += 1
            start = time.perf_counter()
            with self._seeded(2, state.stage, state.epoch):
                losses, steps = self._train_epoch(stage, cap)
            self._placement.synchronize()
            seconds = time.perf_counter() - start
            state.train_seconds += seconds

            blown_epochs = blown_epochs + 1 if self._is_blown(losses["loss"]) else 0
            self._finish_epoch(stage, cap, losses, steps, seconds, eligible=not blown_epochs)
            is_last = state.epoch == cap or self.patience_left == 0
            if blown_epochs and (is_last or blown_epochs == _BLOWN_EPOCHS):
                raise self._diverged(f"the loss grew to {losses['loss']:.3g}")
            is_due = time.monotonic() - self._saved_at >= self.settings.checkpoint_seconds
            if not blown_epochs and (is_last or self.group.broadcast_json(is_due)):
                self._save(stage)
        if cap:
            self.model.load_weights(self._best)

    def _train_epoch(self, stage: Stage, cap: int) -> tuple[dict[str, float], int]:
        """The mean of each loss term, and the number of steps. A GPU is waited for only once."""
        self.model.train()
        batches = stage.batches()
        terms: list[Tensor] = []
        reported = time.monotonic()
        group, device = self.group, self.model.device
        # Every rank has drawn the same batches.
        noise = self._placement.step_noise(
            self.settings.seed, 3, self.state.stage, self.state.epoch
        )
        with noise, allow_tf32(device, self.settings.tf32):
            for step, batch in enumerate(batches, 1):
                if group.any_stop(self.should_stop()):
                    raise KeyboardInterrupt
                losses = stage.step(batch, self._accumulator)
                terms.append(torch.stack(list(losses.values())))
                if time.monotonic() - reported >= _PROGRESS_SECONDS:
                    reported = time.monotonic()
                    self.emit(Progress(**self._place(stage, cap), step=step, steps=len(batches)))
        whole = self._placement.whole_loss(torch.stack(terms))
        by_step = dict(zip(losses, whole.t().cpu(), strict=True))
        if self.state.untrained_loss is None:
            self.state.untrained_loss = float(by_step["loss"][0])
        return {name: float(values.mean()) for name, values in by_step.items()}, len(batches)

    @cached_property
    def _placement(self) -> Replicated:
        return placement_of(self.model, self.group)

    @cached_property
    def _accumulator(self) -> GradientAccumulator:
        return GradientAccumulator(self.model.row_reduction, self.emit)

    def _is_blown(self, loss: float) -> bool:
        """Whether the loss is far above the untrained one. Worse than that raises at once."""
        if not math.isfinite(loss):
            raise self._diverged(f"the loss is {loss}")
        for name, weight in self.model.named_parameters():
            size = float(torch.linalg.vector_norm(weight.detach())) / math.sqrt(weight.numel() or 1)
            if not size < _ABSURD_WEIGHT:
                raise self._diverged(f"the weights of {name} grew to {size:.3g}")
        untrained = self.state.untrained_loss or 0
        return untrained > 0 and loss > _BLOWN_RATIO * untrained

    def _diverged(self, cause: str) -> TrainingError:
        kept = self.checkpoints is not None and self.checkpoints.best_file.exists()
        return TrainingError(
            f"Training diverged in epoch {self.state.epoch}: {cause}. "
            f"Try a lower {option('learning_rate')}."
            + (" The last good weights are kept." if kept else "")
        )

    def _finish_epoch(
        self,
        stage: Stage,
        cap: int,
        losses: dict[str, float],
        steps: int,
        seconds: float,
        eligible: bool,
    ) -> None:
        """Measure the epoch, keep its weights if they are the best, and report it."""
        state, monitor, start = self.state, self.monitor, time.perf_counter()
        metrics, thermodynamics = {}, None
        if monitor:
            scorer = make_scorer(self.model)
            metrics = monitor.measure(self.model, scorer)
            thermodynamics = monitor.thermodynamics(self.model, scorer)
            del scorer
        score = metrics.get(DECIDING_METRIC)
        if eligible and (score is None or state.best_score is None or score > state.best_score):
            state.best_epoch, state.best_score = state.epoch, score
            self._best = {}  # Freed before its successor is made.
            self._best = {name: value.clone() for name, value in self.model.state_dict().items()}
            self._best_is_saved = False
        self.emit(
            EpochFinished(
                **self._place(stage, cap),
                losses=losses,
                split=monitor.split if monitor else None,
                metrics=metrics,
                thermodynamics=thermodynamics,
                best_epoch=state.best_epoch if metrics and state.best_epoch else None,
                patience_left=self.patience_left,
                steps=steps,
                pairs=self.model.graph.nnz,
                train_seconds=seconds,
                eval_seconds=time.perf_counter() - start,
                memory_bytes=psutil.Process().memory_info().rss,
                gpu_memory_bytes=peak_gpu_memory(self.model.device),
            )
        )

    def _save(self, stage: Stage) -> None:
        new_best = None if self._best_is_saved else self._best
        self._placement.save(self.checkpoints, self.state, stage.optimizer, new_best)
        self._best_is_saved, self._saved_at = True, time.monotonic()

    def _place(self, stage: Stage, cap: int) -> dict[str, Any]:
        return {"phase": self.phase, "stage": stage.name, "epoch": self.state.epoch, "epochs": cap}

    def _seeded(self, *key: int) -> Any:
        return seeded(self.model.device, self.settings.seed, *key)
