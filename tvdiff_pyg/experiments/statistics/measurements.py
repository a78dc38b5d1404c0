"""What a row's jobs measured, read back from their folders."""

from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from tvdiff_pyg.experiments.jobs.job import Job, PerUser, load_per_user, training_stages
from tvdiff_pyg.runs import Thermodynamics


@dataclass(frozen=True)
class Measurements:
    """One row's figures, over the seeds that have finished."""

    per_user: PerUser
    """Each user's mean over the seeds."""
    figures: dict[str, list[float]] = field(default_factory=dict)
    """A value for each seed."""
    paths: list[list[Thermodynamics]] = field(default_factory=list)
    """For each seed, the epochs of its last stage."""


def read_measurements(jobs: list[Job]) -> Measurements:
    """Gather measured jobs that differ only in their seed."""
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
        }
        for name, value in values.items():
            if value is not None:
                figures.setdefault(name, []).append(value)
        paths += [[e.thermodynamics for e in stage if e.thermodynamics] for stage in stages[-1:]]
    seeds = [load_per_user(job.path) for job in jobs]
    per_user = {name: np.mean([seed[name] for seed in seeds], axis=0) for name in seeds[0]}
    return Measurements(per_user, figures, paths)
