"""One search of a model's settings with Optuna, on validation pairs alone."""

import json
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from tvdiff_pyg.errors import DataError, RunError, SettingsError, TrainingError
from tvdiff_pyg.experiments.jobs.job import result_settings
from tvdiff_pyg.experiments.jobs.pool import Log
from tvdiff_pyg.experiments.jobs.tuned import format_settings
from tvdiff_pyg.experiments.trial_storage import open_trial_storage
from tvdiff_pyg.hardware import explaining_memory_errors
from tvdiff_pyg.options import option
from tvdiff_pyg.runs import EpochFinished, Event
from tvdiff_pyg.runs.atomic import write_text
from tvdiff_pyg.settings import BENCHMARKS, RunConfig, TrainingSettings, model_info, resolve_config
from tvdiff_pyg.settings.benchmarks import DEMO
from tvdiff_pyg.text import counted
from tvdiff_pyg.training.monitor import DECIDING_METRIC
from tvdiff_pyg.training.plan import Plan
from tvdiff_pyg.training.protocol import select

_SPLITTING = ["min_rating", "min_user_items", "min_item_users", "split", "test_share", "split_seed"]
_RANDOM_TRIALS = 5
_UNPRUNED_TRIALS = 3
_UNPRUNED_EPOCHS = 10


class _OutOfTime(Exception):
    pass


def search_space(config: RunConfig, fixed: Collection[str] = ()) -> dict[str, BaseDistribution]:
    """The settings that are searched, starting from this configuration."""

    def distribution(entry: Any) -> BaseDistribution:
        if not isinstance(entry, Mapping):
            return CategoricalDistribution(entry)
        is_whole = isinstance(entry["low"], int) and isinstance(entry["high"], int)
        return (IntDistribution if is_whole else FloatDistribution)(**entry)

    space = model_info(config.model).search_space_for(config.hyperparameters)
    return {name: distribution(entry) for name, entry in space.items() if name not in fixed}


@dataclass(frozen=True)
class Search:
    """The trials that are kept beside ``file``, the settings file of the best of them."""

    plan: Plan
    study: optuna.Study
    space: dict[str, BaseDistribution]
    file: Path
    deadline: float
    metric: str
    """The validation figure that is maximised."""

    @classmethod
    def open(
        cls,
        plan: Plan,
        space: dict[str, BaseDistribution],
        file: Path,
        deadline: float,
        metric: str = DECIDING_METRIC,
    ) -> Self:
        """Begin a search, or take up the one that an earlier call left."""
        if plan.data.validation.nnz == 0:
            raise DataError("There are too few pairs to hold any back for validation.")
        return cls(plan, _open_study(file, plan, space, metric), space, file, deadline, metric)

    def run(self, trials: int, log: Log) -> None:
        """Search until ``trials`` trials have ended, or the deadline has come."""
        while (number := len(self.ended()) + 1) <= trials:
            try:
                outcome = self._run_trial()
            except _OutOfTime:
                left = trials - number + 1
                log(f"The budget is spent, with {left} of {counted(trials, 'trial')} not run.")
                break
            log(f"Trial {number}/{trials} {outcome}")
            self.save_best()

    def ended(self) -> list[FrozenTrial]:
        """The completed, pruned and failed trials. An interrupted one stays marked as running."""
        return [trial for trial in self.study.trials if trial.state.is_finished()]

    def _run_trial(self) -> str:
        """Run one trial, and say how it went."""
        self._check_time()
        base, is_preset = self.plan.config, not self.ended()
        space = self.space
        if is_preset:
            # The sampler learns from those of the preset's values that lie inside the space.
            own = base.hyperparameters
            space = {name: d for name, d in space.items() if _contains(d, own[name])}
            if not self.study.get_trials(states=[TrialState.WAITING]):  # left by a killed search
                self.study.enqueue_trial({name: own[name] for name in space})
        trial = self.study.ask(space)
        what = "the preset" if is_preset else format_settings(trial.params)
        try:
            score = self._score(trial, resolve_config(base.source, base.flat() | trial.params))
        except optuna.TrialPruned:
            self.study.tell(trial, state=TrialState.PRUNED)
            return f"pruned: {what}"
        except (SettingsError, TrainingError) as error:
            self.study.tell(trial, state=TrialState.FAIL)
            return f"failed: {what}. {error}"
        self.study.tell(trial, score)
        mark = "*" if self.study.best_trial.number == trial.number else ""
        return f"validation {self.metric} {score:.4f}{mark}: {what}"

    def _score(self, trial: optuna.Trial, config: RunConfig) -> float:
        best: dict[str, float] = {}

        def watch(event: Event) -> None:
            self._check_time()
            if isinstance(event, EpochFinished):
                value = event.metrics[self.metric]
                best[event.stage] = max(best.get(event.stage, value), value)
                # Each stage has its own range of steps, so only like is compared with like.
                trial.report(best[event.stage], (len(best) - 1) * event.epochs + event.epoch)
                if trial.should_prune():
                    raise optuna.TrialPruned

        start = time.process_time()
        try:
            with explaining_memory_errors(self.plan.data.train.device):
                return select(config, self.plan.data, watch)[1].metrics[self.metric]
        finally:
            trial.set_user_attr("cpu_seconds", time.process_time() - start)

    def _check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise _OutOfTime

    def save_best(self) -> dict[str, Any] | None:
        """Write the best trial so far as a settings file, and return the model's settings."""
        if not self.study.get_trials(states=[TrialState.COMPLETE]):
            return None
        base, best = self.plan.config, self.study.best_trial
        settings = base.hyperparameters | best.params
        # The split is spelled out, so that `compare` can tell if its test pairs were tuned on.
        splitting = ["split_seed"] if base.source in (DEMO, *BENCHMARKS) else _SPLITTING
        reading = {name: getattr(base.data, name) for name in (*base.data.changed(), *splitting)}
        values = {"model": base.model, "preset": base.preset, **settings, **reading}
        values |= {"epochs": base.training.epochs, "patience": base.training.patience}
        score = f"validation {self.metric} {best.value:.4f}"
        lines = [f"# {base.title}, from tvdiff-pyg tune, at {score}."]
        lines += [f"{name} = {_toml(value)}" for name, value in values.items()]
        write_text(self.file, "\n".join(lines) + "\n")
        return settings


def count_states(trials: Collection[FrozenTrial]) -> dict[str, int]:
    states = [trial.state for trial in trials]
    return {
        "completed": states.count(TrialState.COMPLETE),
        "pruned": states.count(TrialState.PRUNED),
        "failed": states.count(TrialState.FAIL),
    }


def _open_study(
    file: Path, plan: Plan, space: Mapping[str, BaseDistribution], metric: str
) -> optuna.Study:
    journal = file.with_name(f"{file.stem}.trials.jsonl")
    if file.exists() and not journal.exists():
        raise RunError(f"{file} already exists. Choose another {option('out')}, or delete it.")
    file.parent.mkdir(parents=True, exist_ok=True)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        storage=open_trial_storage(journal),
        pruner=optuna.pruners.MedianPruner(_UNPRUNED_TRIALS, _UNPRUNED_EPOCHS),
        study_name="tune",
        direction="maximize",
        load_if_exists=True,
    )
    basis = {
        "data": plan.data.summary(plan.dropped).fingerprint,
        "search space": repr(space),
        "metric": metric,
        **result_settings(plan.config),
    }
    # A search from before a setting existed ran with that setting's default.
    defaults = TrainingSettings().model_dump(mode="json") | {"metric": DECIDING_METRIC}
    defaults |= model_info(plan.config.model).settings().model_dump(mode="json")
    before = defaults | study.user_attrs.get("basis", basis)
    has_results = any(trial.state.is_finished() for trial in study.trials)
    if has_results and (changed := [name for name in basis if before.get(name) != basis[name]]):
        raise RunError(
            f"{journal} holds a search that differs in: {', '.join(changed)}. Choose another "
            f"{option('out')}, or delete that file and its settings file."
        )
    study.set_user_attr("basis", basis)
    study.set_user_attr("config", plan.config.model_dump(mode="json"))  # For the dashboard.
    # Seeded by the trials so far as well, or a rerun would draw its first random trials again.
    seed = (1000 * plan.config.training.seed + len(study.trials)) % 2**32
    study.sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
    return study


def _contains(distribution: BaseDistribution, value: Any) -> bool:
    if isinstance(distribution, IntDistribution | FloatDistribution):
        return isinstance(value, int | float) and distribution.low <= value <= distribution.high
    return isinstance(distribution, CategoricalDistribution) and value in distribution.choices


def _toml(value: Any) -> str:
    """JSON's scalars are TOML's too, but for null, which the empty string stands for."""
    return json.dumps("" if value is None else value, ensure_ascii=False)
