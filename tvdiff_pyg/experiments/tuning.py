"""Tuning: one model for ``tune``, and each row of a table alike for ``compare --tune``."""

import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from optuna.trial import TrialState

from tvdiff_pyg.errors import SettingsError, TrainingError
from tvdiff_pyg.evaluation.metrics import CUTOFFS, gains
from tvdiff_pyg.experiments.definitions import Variant
from tvdiff_pyg.experiments.jobs.pool import Log
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest, default_folder
from tvdiff_pyg.experiments.jobs.tuned import Tuning
from tvdiff_pyg.experiments.jobs.worker import SplitArrays, failure_reason
from tvdiff_pyg.experiments.search import Search, count_states, search_space
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.events import Record
from tvdiff_pyg.settings import resolve_config
from tvdiff_pyg.settings.base import unknown
from tvdiff_pyg.training.checks import require_trainable
from tvdiff_pyg.training.monitor import DECIDING_METRIC
from tvdiff_pyg.training.plan import Plan, make_plan


class TuningResult(Record):
    """The outcome of a search. Scores are of ``metric``, on validation pairs."""

    model: str
    metric: str
    config: str
    """The settings file."""
    settings: dict[str, Any]
    """The chosen trial's values of the settings that were searched."""
    best_score: float
    preset_score: float | None
    trials: dict[str, int]
    """How many were completed, pruned and failed."""


def tune(
    source: str,
    values: Mapping[str, Any],
    trials: int,
    budget: float | None,
    out: Path | None,
    log: Log,
    metric: str = DECIDING_METRIC,
) -> TuningResult:
    """Search until there are ``trials`` trials or ``budget`` minutes are spent.

    Args:
        values: Flat settings, which stay fixed. The first trial is these on their preset.
        out: The settings file to write. The trials are kept beside it, and a rerun adds to them.
    """
    deadline = time.monotonic() + (math.inf if budget is None else 60 * budget)
    config = resolve_config(source, values)
    if config.training.protocol != "validation":
        raise SettingsError("tune never chooses on test pairs: leave out protocol.")
    if metric not in (known := [f"{name}@{k}" for name in gains() for k in CUTOFFS]):
        raise unknown("metric to maximise", metric, known)
    file = out or default_folder(source) / f"tuned-{config.model}.toml"
    # With a refit, pairs are held back under any split.
    plan = make_plan(source, {"deploy": False, **values, "refit": True})
    if not (space := search_space(plan.config, fixed=values)):
        raise SettingsError(f"{config.title} has no setting left to search.")
    require_trainable(plan.config, plan.data)
    search = Search.open(plan, space, file, deadline, metric)
    search.run(trials, log)

    if (settings := search.save_best()) is None:
        raise TrainingError(
            "No trial was completed, so there are no settings to write. Allow a larger "
            f"{option('budget')} or more {option('trials')}, or fewer {option('epochs')}."
        )
    return TuningResult(
        model=config.model,
        metric=metric,
        config=str(file),
        settings={name: settings[name] for name in space},
        best_score=search.study.best_value,
        preset_score=search.ended()[0].value,
        trials=count_states(search.ended()),
    )


def tune_rows(
    rows: Sequence[Variant], request: ExperimentRequest, plan: Plan, deadline: float, log: Log
) -> dict[str, Tuning]:
    """Give the request's number of trials to each row that has a setting to search, by label."""
    searches, split = {}, SplitArrays.of(plan)
    for row in rows:  # All are opened first, so that a refusal comes before any work.
        config = request.config(row, plan.data.size)
        if space := search_space(config, fixed=request.given(row)):
            device = "cpu" if request.budget == 0 else config.training.device
            file = request.folder / "tuning" / f"{request.search_name(row)}.toml"
            searches[row.label] = Search.open(split.plan(config, device), space, file, deadline)

    tunings = {}
    for label, search in searches.items():
        failure = None
        if len(search.ended()) < request.trials and time.monotonic() < deadline:
            log(f"Tuning {label}")
            try:
                require_trainable(search.plan.config, search.plan.data)
                search.run(request.trials, log)
            except Exception as error:  # As with a job, one model's fault must lose no other.
                log(f"Tuning {label} failed: {(failure := failure_reason(error))}")
        tunings[label] = _first_trials(search, request.trials, failure)
    torch.cuda.empty_cache()  # The jobs' processes cannot use what this one keeps.
    return tunings


def _first_trials(search: Search, count: int, failure: str | None) -> Tuning:
    """Trials that an earlier, longer search left are ignored, or the rows would not be equal."""
    trials = search.ended()[:count]
    scores = {n: t.value or 0 for n, t in enumerate(trials, 1) if t.state == TrialState.COMPLETE}
    best = max(scores, key=scores.__getitem__, default=None) if len(trials) == count else None
    if len(trials) == count and best is None:
        failure = f"None of its {count} trials was completed."
    found = search.plan.config.hyperparameters | trials[best - 1].params if best else {}
    return Tuning(
        method="search",
        trials=len(trials),
        states=count_states(trials),
        best_trial=best,
        settings={name: found[name] for name in search.space if best},
        best_score=scores[best] if best else None,
        preset_score=scores.get(1),
        cpu_seconds=sum(trial.user_attrs.get("cpu_seconds", 0) for trial in trials),
        failure=failure,
    )
