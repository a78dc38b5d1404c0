"""A run's model and data, loaded for evaluation or serving."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.evaluation.final import Measurement, measure_test
from tvdiff_pyg.evaluation.metrics import CUTOFFS, require_cutoffs, sample_users
from tvdiff_pyg.evaluation.ranking import make_scorer, with_popularity_fallback
from tvdiff_pyg.evaluation.thermodynamics import (
    THERMODYNAMICS_USERS,
    UserThermodynamics,
    sampled_thermodynamics,
)
from tvdiff_pyg.hardware import explaining_memory_errors, is_out_of_memory, resolve_device, seeded
from tvdiff_pyg.interactions import History, Interactions
from tvdiff_pyg.models import MODELS, Model, Scorer, TVDiff
from tvdiff_pyg.models.last_stage import through_ranker
from tvdiff_pyg.models.padding import padded
from tvdiff_pyg.models.tvdiff.sharded.model import ShardedTVDiff
from tvdiff_pyg.options import option, spells_flags
from tvdiff_pyg.runs import Result, RunFolder
from tvdiff_pyg.runs.damage import REMEDY, reading
from tvdiff_pyg.runs.events import Phase
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.shard import WHOLE, current_shard
from tvdiff_pyg.signals.ranked import RankedScores
from tvdiff_pyg.signals.ranker import Ranker
from tvdiff_pyg.sparse import SparseMatrix
from tvdiff_pyg.storage.checkpoint import Checkpoints
from tvdiff_pyg.storage.run_data import RunData
from tvdiff_pyg.storage.tensors import load_tensors, mmap_tensors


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
    """

    config: RunConfig
    data: RunData
    model: Model[Any]
    ranker: Ranker | None = None
    phase: Phase = "train"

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
        weights = folder.weight_files(phase)[1]
        if result:
            ranked = [folder.ranker_file] if result.ranked else []
            folder.verify(folder.result_file, folder.ids_file, folder.pairs_file, weights, *ranked)
        target = resolve_device(device)
        with explaining_memory_errors(target, training=False), WHOLE.as_current():
            data = RunData.load(folder, target)
            model = build_model(config, data.rows_of(phase))
            _load_weights(model, weights)
        model.choose(result.chosen if result else {})
        ranker = _load_ranker(folder.ranker_file) if result and result.ranked else None
        return cls(config, data, model, ranker, phase)

    @cached_property
    def scorer(self) -> Scorer:
        """For any of the run's users and items, even those that came after the model's."""
        return padded(self._own_scorers[0], self.model.interactions.shape, self.data.train.shape)

    @property
    def scores_empty_history(self) -> bool:
        """Whether :attr:`scorer` has a list of its own for a user with no history."""
        return self.ranker is not None or self.model.scores_empty_history

    @cached_property
    def learnt(self) -> SparseMatrix:
        """The pairs that the scorer has learnt from, among all of the run's users and items."""
        rows = self._known_rows if self.ranker else self.model.interactions
        return SparseMatrix.from_edge_index(rows.history.edge_index, self.data.train.shape)

    def signal_effects(self, history: SparseMatrix, item: int) -> dict[str, float]:
        """How much each signal raises an item's score for one history. With no ranker, nothing."""
        ranked, own = self._own_scorers[1], History.of(history).first_items(self.model.num_items)
        return ranked.effects(own, item) if ranked else {}

    def measure(self, cutoffs: Sequence[int] = CUTOFFS) -> Measurement:
        """The figures of the lists that would be served, and of the baselines."""
        if self.phase == "deploy":
            raise RunError(
                "A deployed model has learnt the test pairs. Load it with judged=True to measure "
                "the model that had not."
            )
        data, scorer = self.data, self.scorer
        if not self.scores_empty_history:
            scorer = with_popularity_fallback(scorer, data.known)
        return measure_test(
            scorer, data.test_window, data.validation_window, cutoffs, self.test_users
        )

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
        scorer = make_scorer(self.model) if self.ranker else self._own_scorers[0]
        return sampled_thermodynamics(self.model, scorer, self.config.data.split_seed, users)

    @cached_property
    def _own_scorers(self) -> tuple[Scorer, RankedScores | None]:
        if self.ranker is None:
            return make_scorer(self.model), None
        return through_ranker(self.model, self.ranker, self._known_rows)

    @property
    def _known_rows(self) -> Interactions:
        """The signals need no training, so they read the validation rows even with no refit."""
        return self.data.rows_of("deploy" if self.phase == "deploy" else "refit")


def _load_ranker(path: Path) -> Ranker:
    with reading(path, KeyError, RuntimeError, remedy=REMEDY):
        return Ranker.from_weights(load_tensors(path, REMEDY))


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
    if manifest.parent:
        if {*cutoffs} - {*CUTOFFS}:
            raise RunError(
                f"{folder.path} is an update. It has its parent's figures on the new rows, at 10 "
                "and 20, and cannot be measured again, since it has learnt every row."
            )
        return folder.finished_result()
    if manifest.data.test_pairs == 0:
        raise RunError(
            f"{folder.path} has no test pairs. Train with {option('split', 'random')}, or give a "
            f"file of test pairs with {option('test')}."
        )
    trained, result = TrainedRun.load(path, device, judged=True), folder.result()
    if result is None:
        state = Checkpoints(folder, "train").state()
        result = Result(
            model=manifest.config.model,
            protocol=manifest.config.training.protocol,
            best_epoch=state.best_epoch if state else None,
            refitted=False,
        )
    with explaining_memory_errors(trained.model.device, training=False):
        figures = trained.measure(sorted({*CUTOFFS, *cutoffs})).figures
    return result.model_copy(update=figures)
