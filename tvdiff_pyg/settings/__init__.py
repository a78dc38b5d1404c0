"""Typed settings, presets, and the tables of models and benchmarks. Never loads torch."""

from typing import TYPE_CHECKING, Any

from tvdiff_pyg.settings.base import DataSize, GradientSettings, ModelSettings
from tvdiff_pyg.settings.benchmarks import BENCHMARKS, Benchmark
from tvdiff_pyg.settings.config import RunConfig, read_config, resolve_config
from tvdiff_pyg.settings.data import DataSettings
from tvdiff_pyg.settings.info import PRESETS, ModelInfo
from tvdiff_pyg.settings.models import model_info, model_table
from tvdiff_pyg.settings.training import TrainingSettings

if TYPE_CHECKING:
    from tvdiff_pyg.models.tvdiff.settings import TVDiffSettings

    MODELS: dict[str, ModelInfo]

__all__ = [
    "BENCHMARKS",
    "MODELS",
    "PRESETS",
    "Benchmark",
    "DataSettings",
    "DataSize",
    "GradientSettings",
    "ModelInfo",
    "ModelSettings",
    "RunConfig",
    "TVDiffSettings",
    "TrainingSettings",
    "model_info",
    "read_config",
    "resolve_config",
]


def __getattr__(name: str) -> Any:
    # Lazy, because each model's own settings import this package.
    if name == "MODELS":
        return model_table()
    if name == "TVDiffSettings":
        return model_info("tvdiff").settings
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
