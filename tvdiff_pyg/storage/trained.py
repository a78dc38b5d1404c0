"""A run's model and data, loaded for evaluation or serving."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.evaluation.carts import cart_figures
from tvdiff_pyg.evaluation.final import Measurement, measure_test
from tvdiff_pyg.evaluation.metrics import CUTOFFS, require_cutoffs, sample_users
from tvdiff_pyg.evaluation.ranking import make_scorer, with_popularity_fallback
from tvdiff_pyg.evaluation.thermodynamics import (
    THERMODYNAMICS_USERS,
    UserThermodynamics,
    sampled_thermodynamics,
)
from tvdiff_pyg.hardware import explaining_memory_errors, is_out_of_memory, resolve_device, seeded
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.models import MODELS, Model, Scorer, TVDiff
from tvdiff_pyg.models.last_stage import denoiser_of, pipeline_of
from tvdiff_pyg.models.padding import padded
from tvdiff_pyg.models.tvdiff.sharded.model import ShardedTVDiff
from tvdiff_pyg.options import spells_flags
from tvdiff_pyg.ranking.index import Index
from tvdiff_pyg.ranking.pipeline import Pipeline
from tvdiff_pyg.ranking.ranker import Ranker
from tvdiff_pyg.ranking.stored import INDEXED_FORMAT, Known, load_index
from tvdiff_pyg.runs import RunFolder
from tvdiff_pyg.runs.damage import REMEDY
from tvdiff_pyg.runs.events import Phase
from tvdiff_pyg.settings import RunConfig, model_info
from tvdiff_pyg.settings.plugins import OUTSIDE_MODELS
from tvdiff_pyg.shard import WHOLE, current_shard
from tvdiff_pyg.storage.migration import relearnt_ranker
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.tensors import mmap_tensors


def model_class(config: RunConfig) -> type[Model[Any]]:
    """The model that the current shard trains. A subclass of TV-Diff may read whole vectors."""
    model, shards = MODELS[config.model], current_shard().count
    divides = config.training.shard_tables and model is TVDiff
    return ShardedTVDiff if divides and 1 < shards <= config.hyperparameters["hidden"] else model


def build_model(config: RunConfig, rows: Interactions) -> Model[Any]:
    """An untrained model on the rows' device. Its first weights are the same on any device."""
    with seeded(torch.device("cpu"), config.training.seed):
        return model_class(config)(rows, config.model_settings()).to(rows.device)


@dataclass(frozen=True)
class TrainedRun:
    """The weights that a run serves: those of its last phase.

    Attributes:
        ranker: The model's last stage, if it has one.
        phase: The phase that trained ``model``.
        index: That of the model's rows, if it is already built.
    """

    config: RunConfig
    data: RunData
    model: Model[Any]
    ranker: Ranker | None = None
    phase: Phase = "train"
    index: Index | None = None

    @classmethod
    def load(cls, path: str | Path, device: str = "auto", *, judged: bool = False) -> Self:
        """Open a run folder. An unfinished run gives its best weights so far, with no ranker.

        With ``judged``, a deployed run gives the model from before it learnt the test pairs.
        """
        folder = RunFolder(path)
        config, result = folder.manifest().config, folder.result()
        if result is None and not folder.best_file.exists():
            resume = "`tvdiff-pyg resume`" if spells_flags() else "tvdiff_pyg.training.resume()"
            raise RunError(
                f"{folder.path} has no trained weights yet. Wait for its first epoch, or continue "
                f"it with {resume}."
            )
        phase: Phase = "refit" if result and result.refitted else "train"
        if result and result.deployed and not judged:
            phase = "deploy"
        with (
            explaining_memory_errors(target := resolve_device(device), training=False),
            WHOLE.as_current(),
        ):
            data = RunData.load(folder, target)
            run = cls(config, data, _load_model(folder, data, phase), phase=phase)
            if result is None or not (result.ranked or run.model.blend()):
                return run
            if folder.manifest().format < INDEXED_FORMAT:
                return replace(run, ranker=_relearnt_ranker(folder, run)) if result.ranked else run
            stored = load_index(folder)[0]
            ranker = stored.weights if isinstance(stored.weights, Ranker) else None
            # A deployed run's index has the test pairs.
            index = None if result.deployed and judged else stored.index
            return replace(run, ranker=ranker, index=index)

    @cached_property
    def pipeline(self) -> Pipeline | None:
        """What the run scores through, if it has a ranker or a blend."""
        if not (weights := self.ranker or self.model.blend()):
            return None
        with explaining_memory_errors(self.model.device, training=False):
            columns = self.ranker.names if self.ranker else ()
            index = self.index or Index.build(self._learnt_rows, self.model.settings, columns)
            return pipeline_of(self.model, index, weights)

    @cached_property
    def scorer(self) -> Scorer:
        """The model's own, for any of the run's users and items, even those that came after it."""
        shapes = self.model.interactions.shape, self.data.train_rows.shape
        return padded(make_scorer(self.model), *shapes)

    @cached_property
    def known(self) -> Known:
        rows = self.data.served_rows
        learnt = self._learnt_rows.resized(rows.shape)
        users, items = learnt.used()
        if learnt.features and self._reads_features:
            items |= learnt.features.described
        unwanted = Interactions(rows.unwanted, rows.shape).histories
        guests = users & False if rows.guests is None else rows.guests
        return Known(rows.histories, unwanted, users, items, guests)

    @property
    def served(self) -> tuple[Pipeline, Known] | None:
        """What its folder stores as the index."""
        return (self.pipeline, self.known) if self.pipeline else None

    def scoring_after(self, past: Interactions) -> Pipeline | Scorer:
        """What serving would rank by, for these rows' users and items. It has a list for anyone."""
        if self.pipeline:
            return self.pipeline
        scorer = padded(self.scorer, self.data.train_rows.shape, past.shape)
        is_complete = self.model.scores_empty_history
        return scorer if is_complete else with_popularity_fallback(scorer, past.history)

    def measure(self, cutoffs: Sequence[int] = CUTOFFS) -> Measurement:
        """The figures of the lists that would be served, and of the baselines."""
        if self.phase == "deploy":
            raise RunError(
                "A deployed model has learnt the test pairs. Load it with judged=True to measure "
                "the model that had not."
            )
        test = self.data.test_window
        scoring = self.scoring_after(test.past)
        found = measure_test(scoring, test, self.data.validation_window, cutoffs, self.test_users)
        if model_info(self.config.model).serves_baskets and not test.past.cold_start:
            found.figures.update(cart_figures(scoring, test, cutoffs))
        return found

    @cached_property
    def test_users(self) -> Tensor:
        """Every user with a test pair, or the sample of them that the settings ask for."""
        test, seed = self.data.test, self.config.data.split_seed
        return sample_users(test, self.config.training.test_users or test.shape[0], seed)

    def evaluate(self, cutoffs: Sequence[int] = CUTOFFS) -> dict[str, float]:
        """Metrics on the test pairs."""
        require_cutoffs(cutoffs)
        metrics: dict[str, float] = self.measure(cutoffs).figures["test"]
        return metrics

    def thermodynamics(self, users: int = THERMODYNAMICS_USERS) -> UserThermodynamics:
        """Energy and entropy of the model's own scores, for a seeded sample of its users."""
        scorer, seed = make_scorer(self.model), self.config.data.split_seed
        return sampled_thermodynamics(self.model, scorer, seed, users)

    @property
    def _learnt_rows(self) -> Interactions:
        """A ranker's index needs no training, so it has the validation rows even with no refit."""
        return self.data.rows_of("refit" if self.ranker and self.phase == "train" else self.phase)

    @property
    def _reads_features(self) -> bool:
        """An outside model is taken to read the features that it was given."""
        name, settings = self.config.model, self.model.settings
        if self.pipeline and "content" not in settings.left_out:
            return True
        by_design = name in OUTSIDE_MODELS or model_info(name).needs == "features"
        return by_design or getattr(settings, "item_features", False)


def _load_model(folder: RunFolder, data: RunData, phase: Phase) -> Model[Any]:
    path, result = folder.weight_files(phase)[1], folder.result()
    if result:
        folder.verify(folder.result_file, path)
    model = build_model(folder.manifest().config, data.rows_of(phase))
    try:
        model.load_weights(mmap_tensors(path, REMEDY))
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        raise RunError(f"{path} does not belong to this run. {REMEDY}\n{error}") from None
    model.choose(result.chosen if result else {})
    return model


def _relearnt_ranker(folder: RunFolder, run: TrainedRun) -> Ranker | None:
    """Beside the weights from before any refit, which alone have not seen the validation rows."""
    denoiser = None
    if len(run.data.validation_rows) and folder.best_file.exists():
        first = run.model if run.phase == "train" else _load_model(folder, run.data, "train")
        denoiser = denoiser_of(first)
    return relearnt_ranker(run.data, run.model.settings, denoiser)
