"""Turns the options of an experiment into its jobs, without loading torch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.experiments.definitions import Variant
from tvdiff_pyg.experiments.jobs.job import Job, is_random
from tvdiff_pyg.experiments.jobs.tuned import Tuning
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.folder import source_stem
from tvdiff_pyg.settings import (
    DataSettings,
    DataSize,
    RunConfig,
    TrainingSettings,
    model_info,
    read_config,
    resolve_config,
)
from tvdiff_pyg.settings.base import unknown

_CHECKPOINT_SECONDS = 120
_FOR_ANY_MODEL = {"preset", *DataSettings.model_fields, *TrainingSettings.model_fields}
_SAME_FOR_ALL = {"protocol", "test_users", *DataSettings.model_fields}


@dataclass(frozen=True)
class ExperimentRequest:
    """The data, settings and limits that an experiment is run with.

    Attributes:
        source: A benchmark's name, ``demo``, or a file.
        settings: ``name`` goes to every model that has the setting, ``model.name`` to one.
        files: Settings files, each for the model that it names. ``settings`` wins over them.
        presets: The preset of a model for which nothing else names one.
        budget: Minutes, after which no job starts and the running ones are stopped.
        workers: How many jobs run at once.
        trials: How many trials on validation pairs each row gets before it is measured.
    """

    source: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Sequence[Path] = ()
    seeds: int = 1
    out: Path | None = None
    budget: float | None = None
    workers: int = 1
    keep_weights: bool = True
    presets: Mapping[str, str] = field(default_factory=dict)
    trials: int = 0

    @property
    def folder(self) -> Path:
        """Experiments on the same data share a folder, and so share the jobs they have alike."""
        on_test = self.settings.get("protocol") == "paper"
        return self.out or default_folder(self.source, "-paper-protocol" if on_test else "")

    def check(self, variants: Sequence[Variant]) -> RunConfig:
        """Refuse a bad setting before any work. Returns a configuration with the shared split."""
        models = {variant.model for variant in variants}
        known = _FOR_ANY_MODEL.union(*(model_info(model).settings.model_fields for model in models))
        for key in self.settings:
            model, name = _split_key(key)
            if model and model not in models:
                raise SettingsError(f"{key} is for {model}, which is not among the models.")
            if name not in known:
                raise unknown("setting", name, known)
            if name == "deploy":
                raise SettingsError("Experiments only judge models: leave out deploy.")
            if name == "refit":
                raise SettingsError("Experiments always refit under validation: leave out refit.")
        if unused := self._tuned().keys() - models:
            raise SettingsError(
                f"A settings file is for {', '.join(sorted(unused))}, which is not among the "
                "models."
            )
        shared = resolve_config(self.source, _subset(self.settings, _SAME_FOR_ALL))
        if self.trials and shared.training.protocol == "paper":
            raise SettingsError(
                f"{option('tune')} never chooses on test pairs: leave out "
                f"{option('protocol', 'paper')}."
            )
        # An open split is checked again, once the data has settled it.
        same = _SAME_FOR_ALL if shared.data.names_a_test else _SAME_FOR_ALL - {"split"}
        for variant in variants:
            config = self.config(variant)
            if differing := sorted(_differences(config, shared).keys() & same):
                raise SettingsError(
                    f"{variant.label} has its own {', '.join(differing)}, but all models share one "
                    "split and one protocol. Give that setting for all of them."
                )
        return shared

    def config(self, variant: Variant, size: DataSize | None = None) -> RunConfig:
        """A row's configuration, before any search."""
        return resolve_config(self.source, self.given(variant), size)

    def jobs(self, variant: Variant, size: DataSize, tuning: Tuning | None = None) -> list[Job]:
        """A job for each seed, or a single one where there is nothing random to vary."""
        config = self.config(variant, size)
        # Named by what the row really changes, so that equal rows of two tables are one job.
        plain = variant.model_copy(update={"settings": _subset(variant.settings, {"preset"})})
        stem = _stem(config, _differences(config, self.config(plain, size)))
        if tuning and tuning.method == "search" and tuning.best_trial != 1:
            ending = f"trial{tuning.best_trial}" if tuning.is_settled else "tuned"
            stem = f"{self.search_name(variant)}-{ending}"
            config = resolve_config(self.source, config.flat() | tuning.settings)
        first = config.training.seed
        return [
            Job(self.folder / f"{stem}-seed{seed}", _reseeded(config, seed))
            for seed in range(first, first + (self.seeds if is_random(config) else 1))
        ]

    def search_name(self, variant: Variant) -> str:
        """Named by all of the row's own settings: even one at its default leaves the search."""
        own = {name: value for name, value in variant.settings.items() if name != "preset"}
        return _stem(self.config(variant), own)

    def tuning(self, variant: Variant, search: Tuning | None = None) -> Tuning:
        """How a row came by its settings, given the outcome of its search if it had one."""
        files = (file for file in self.files if read_config(file)["model"] == variant.model)
        file = next(map(str, files), None)
        if search:
            return search.model_copy(update={"file": file})
        given = self.given(variant)
        own = _subset(self.config(variant).hyperparameters, {*given})
        return Tuning(
            method="file" if file else "given" if own else "preset", settings=own, file=file
        )

    def given(self, variant: Variant) -> dict[str, Any]:
        """The values that a row lays over its preset. A search leaves them fixed."""
        model = variant.model
        tuned = self._tuned().get(model, {})
        # A short budget must still leave a checkpoint for the next call to continue from.
        seconds = min(_CHECKPOINT_SECONDS, 60 * (self.budget or _CHECKPOINT_SECONDS) / 4)
        values = {"preset": self.presets.get(model, "default"), "checkpoint_seconds": seconds}
        values |= tuned
        values |= _subset(
            self.settings, {*_FOR_ANY_MODEL, *model_info(model).settings.model_fields}
        )
        # Settings tuned on another split may have seen these test pairs, so `check` must see it.
        values |= _subset(tuned, {*DataSettings.model_fields})
        if tuned.get("split") == "time" and (fold := self.settings.get("fold")):
            values["fold"] = _unseen_fold(int(fold), tuned)
        for key, value in self.settings.items():
            owner, name = _split_key(key)
            if owner == model:
                values[name] = value
        values |= {**variant.settings, "model": model}
        values["refit"] = values.get("protocol") != "paper"
        return values

    def _tuned(self) -> dict[str, dict[str, Any]]:
        tuned: dict[str, dict[str, Any]] = {}
        for file in self.files:
            values = read_config(file)
            if "model" not in values:
                raise SettingsError(f'{file} names no model. Add a line such as model = "tvdiff".')
            if tuned.setdefault(str(values["model"]), values) is not values:
                raise SettingsError(f"Two settings files are for {values['model']}. Give one.")
        return tuned


def default_folder(source: str, suffix: str = "") -> Path:
    """Such as ``experiments/orders``, for ``orders.csv``."""
    return Path("experiments") / f"{source_stem(source)}{suffix}"


def _stem(config: RunConfig, changes: Mapping[str, Any]) -> str:
    parts = [config.model, *([config.preset] if config.preset != "default" else [])]
    parts += [f"{name}_{value}" for name, value in sorted(changes.items())]
    return re.sub(r"[^\w.-]+", "-", "-".join(parts))


def _unseen_fold(fold: int, tuned: Mapping[str, Any]) -> int:
    """Settings that were tuned before one window may be tested on it, and on the later ones."""
    if int(tuned.get("fold") or 1) < fold:
        raise SettingsError(
            f"The settings for {tuned['model']} were tuned on rows that fold {fold} tests on. Tune "
            f"them with {option('fold')} set to the earliest fold."
        )
    return fold


def _split_key(key: str) -> tuple[str, str]:
    model, _, name = key.rpartition(".")
    return model.replace("_", "-"), name  # The command line turns hyphens into underscores.


def _subset(values: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _differences(config: RunConfig, base: RunConfig) -> dict[str, Any]:
    before = base.flat()
    return {name: value for name, value in config.flat().items() if before.get(name) != value}


def _reseeded(config: RunConfig, seed: int) -> RunConfig:
    return config.model_copy(update={"training": config.training.model_copy(update={"seed": seed})})
