"""A run's model and data, loaded for evaluation or serving."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.evaluation.final import measure_test
from tvdiff_pyg.evaluation.metrics import CUTOFFS, evaluate, sample_users
from tvdiff_pyg.evaluation.ranking import make_scorer, with_popularity_fallback
from tvdiff_pyg.evaluation.thermodynamics import (
    THERMODYNAMICS_USERS,
    UserThermodynamics,
    user_thermodynamics,
)
from tvdiff_pyg.hardware import explaining_memory_errors, is_out_of_memory, resolve_device, seeded
from tvdiff_pyg.models import MODELS, Model, Scorer
from tvdiff_pyg.options import option, spells_flags
from tvdiff_pyg.runs import Result, RunFolder
from tvdiff_pyg.runs.damage import REMEDY
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.tensors import mmap_tensors


def build_model(config: RunConfig, graph: SparseMatrix) -> Model[Any]:
    """An untrained model on the graph's device. Its first weights are the same on any device."""
    with seeded(torch.device("cpu"), config.training.seed):
        return MODELS[config.model](graph, config.model_settings()).to(graph.device)


@dataclass(frozen=True)
class TrainedRun:
    """The weights that a run serves: its refit if it has one, or else its best."""

    config: RunConfig
    data: RunData
    model: Model[Any]

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        """Open a run folder. An unfinished run gives its best weights so far."""
        folder = RunFolder(path)
        config, result = folder.manifest().config, folder.result()
        if result is None and not folder.best_file.exists():
            resume = "`tvdiff-pyg resume`" if spells_flags() else "tvdiff_pyg.training.resume()"
            raise RunError(
                f"{folder.path} has no trained weights yet. Wait for its first epoch, or continue "
                f"it with {resume}."
            )
        refitted = result is not None and result.refitted
        target = resolve_device(device)
        with explaining_memory_errors(target, training=False):
            data = RunData.load(folder, target)
            model = build_model(config, data.known if refitted else data.train)
            _load_weights(model, folder.refit_file if refitted else folder.best_file)
        model.choose(result.chosen if result else {})
        return cls(config, data, model)

    @cached_property
    def scorer(self) -> Scorer:
        return make_scorer(self.model)

    def evaluate(self, cutoffs: Sequence[int] = CUTOFFS) -> dict[str, float]:
        """Metrics on the test pairs, over all their users. A new user gets the popular items."""
        known = self.data.known
        return evaluate(
            with_popularity_fallback(self.scorer, known), known, self.data.test, cutoffs
        )

    def thermodynamics(self, users: int = THERMODYNAMICS_USERS) -> UserThermodynamics:
        """Energy and entropy of each user in a seeded sample, on the graph as fitted."""
        graph = self.model.graph
        sample = sample_users(graph, users, self.config.data.split_seed)
        return user_thermodynamics(self.model, self.scorer, graph, sample)


def _load_weights(model: Model[Any], path: Path) -> None:
    try:
        model.load_weights(mmap_tensors(path, REMEDY))
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        raise RunError(f"{path} does not belong to this run. {REMEDY}\n{error}") from None


def evaluate_run(path: str | Path, cutoffs: Sequence[int] = (), device: str = "auto") -> Result:
    """A run's result, with the test figures measured afresh at 10, 20 and ``cutoffs``."""
    folder = RunFolder(path)
    manifest = folder.manifest()
    if manifest.data.test_pairs == 0:
        raise RunError(
            f"{folder.path} has no test pairs. Train with {option('split', 'random')}, or give a "
            f"file of test pairs with {option('test')}."
        )
    trained, result = TrainedRun.load(path, device), folder.result()
    if result is None:
        state = Checkpoints(folder, "train").state()
        result = Result(
            model=manifest.config.model,
            protocol=manifest.config.training.protocol,
            best_epoch=state.best_epoch if state else None,
            refitted=False,
        )
    data, cutoffs = trained.data, sorted({*CUTOFFS, *cutoffs})
    with explaining_memory_errors(trained.model.device, training=False):
        figures = measure_test(trained.scorer, data.known, data.test, cutoffs).figures
    return result.model_copy(update=figures)
