"""What a row's jobs measured, read back from their folders."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

import numpy as np

from tvdiff_pyg.experiments.jobs.job import Job, PerUser, is_random, load_per_user, training_stages
from tvdiff_pyg.experiments.statistics.activity import Members
from tvdiff_pyg.experiments.statistics.significance import Values, estimate
from tvdiff_pyg.runs import Thermodynamics


@dataclass(frozen=True)
class Measurements:
    """One row's figures, over the seeds that have finished."""

    by_seed: Mapping[str, Values]
    """Each user's value under each seed, for the figures that are means over users."""
    figures: dict[str, list[float]] = field(default_factory=dict)
    """A value for each seed."""
    paths: list[list[Thermodynamics]] = field(default_factory=list)
    """For each seed, the epochs of its last stage."""
    seed_noise_unknown: bool = False
    """Whether the model is random and has only one seed."""

    @cached_property
    def per_user(self) -> PerUser:
        """Each user's mean over the seeds."""
        return {name: values.mean(axis=0) for name, values in self.by_seed.items()}

    def interval(self, name: str) -> tuple[float, float] | tuple[None, None]:
        return estimate(self.by_seed[name]).interval() if name in self.by_seed else (None, None)


def read_measurements(jobs: list[Job], also: Collection[str], activity: Members) -> Measurements:
    """Gather measured jobs that differ only in their seed.

    Of the figures named in ``also``, any that one of the jobs did not record is left out.
    """
    figures: dict[str, list[float]] = {}
    paths = []
    for job in jobs:
        result, stages = job.folder.finished_result(), list(training_stages(job.folder).values())
        epochs = [epoch for stage in stages for epoch in stage]
        gpu_bytes = result.peak_gpu_memory_bytes
        values = {
            **result.test,
            "validation_ndcg@20": result.validation.get("ndcg@20"),
            **(result.thermodynamics.model_dump() if result.thermodynamics else {}),
            "best_epoch": result.best_epoch,
            "epochs": len(epochs) or None,
            "epoch_seconds": fmean(epoch.train_seconds for epoch in epochs) if epochs else None,
            "train_seconds": result.learning_seconds,
            "test_seconds": result.test_seconds,
            "memory_mb": result.peak_memory_bytes / 1e6,
            "gpu_memory_mb": None if gpu_bytes is None else gpu_bytes / 1e6,
            "cpu_seconds": job.cpu_seconds if "cpu_seconds" in also else None,
        }
        for name, value in values.items():
            if value is not None:
                figures.setdefault(name, []).append(value)
        paths += [[e.thermodynamics for e in stage if e.thermodynamics] for stage in stages[-1:]]
    for name in also:
        if len(figures.get(name, jobs)) < len(jobs):
            del figures[name]

    by_seed = _read_users(jobs, activity)
    for name in also:
        if name not in figures and name in by_seed and np.isfinite(by_seed[name]).any():
            figures[name] = np.nanmean(by_seed[name], axis=1).tolist()
    return Measurements(by_seed, figures, paths, len(jobs) == 1 and is_random(jobs[0].config))


def mean_of_folds(
    folds: Sequence[Measurements], users: Sequence[Sequence[str]], names: Collection[str]
) -> Measurements:
    """A row's mean over folds with equally many seeds. ``users`` has each fold's test users.

    A user who is tested in several folds is still one draw, so each user gets one value: the mean,
    plus all that they pull it by in any fold.
    """
    numbers: dict[str, int] = {}
    columns = [[numbers.setdefault(user, len(numbers)) for user in fold] for fold in users]
    by_seed = {}
    for name in names:
        if all(name in fold.figures and name in fold.by_seed for fold in folds):
            total = np.zeros((len(folds[0].by_seed[name]), len(numbers)))
            for fold, own in zip(folds, columns, strict=True):
                values = fold.by_seed[name]
                mean = np.nanmean(values, axis=1, keepdims=True)
                weight = len(numbers) / np.isfinite(values).sum(axis=1, keepdims=True)
                total += mean
                total[:, own] += weight * np.nan_to_num(values - mean)
            by_seed[name] = total / len(folds)
    figures = {name: values.mean(axis=1).tolist() for name, values in by_seed.items()}
    return Measurements(by_seed, figures, seed_noise_unknown=folds[0].seed_noise_unknown)


def _read_users(jobs: list[Job], activity: Members) -> dict[str, Values]:
    seeds = [load_per_user(job.path) for job in jobs]
    names = [name for name in seeds[0] if all(name in seed for seed in seeds)]
    found = {name: np.stack([seed[name] for seed in seeds]) for name in names}
    for name in ("energy", "entropy"):
        found[f"delta_{name}"] = found[name] - found[f"data_{name}"]
    for group, members in activity.items():
        for name in ("recall@20", "ndcg@20"):
            found[f"{group}_{name}"] = np.where(members, found[name], np.nan)
    return found
