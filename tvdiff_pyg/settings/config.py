"""A run's whole configuration, resolved from flat ``name=value`` settings."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tvdiff_pyg.database.address import without_password
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.settings.base import DataSize, ModelSettings, Settings, unknown
from tvdiff_pyg.settings.data import DataSettings
from tvdiff_pyg.settings.models import model_info, model_table
from tvdiff_pyg.settings.plugins import OUTSIDE_SIGNALS
from tvdiff_pyg.settings.ranker import RankerSettings
from tvdiff_pyg.settings.training import TrainingSettings


class RunConfig(Settings):
    """Everything that decides a run, with no value left to a default."""

    source: str
    """A benchmark's name, demo, or a file."""
    model: str
    preset: str
    data: DataSettings
    training: TrainingSettings
    hyperparameters: dict[str, Any]

    @property
    def title(self) -> str:
        """What this run's results are called. A model that is not loaded goes by its name."""
        info = model_table().get(self.model)
        return info.title_for(self.preset) if info else self.model

    def model_settings(self) -> ModelSettings:
        return model_info(self.model).settings.parse(self.hyperparameters)

    def flat(self) -> dict[str, Any]:
        """The values that make :func:`resolve_config` return this configuration."""
        return {
            "model": self.model,
            "preset": self.preset,
            **self.data.model_dump(mode="json"),
            **self.training.model_dump(mode="json"),
            **self.hyperparameters,
        }


def resolve_config(
    source: str, values: Mapping[str, Any] | None = None, size: DataSize | None = None
) -> RunConfig:
    """Lay ``values`` over their preset, and validate the result.

    Args:
        source: A benchmark's name, ``demo``, or a file.
        values: Any of ``model``, ``preset``, and the data, training and model settings. The
            text ``""`` unsets an optional setting, for TOML and the command line have no null.
        size: The size of the training data, once known.
    """
    given = {name: None if value == "" else value for name, value in (values or {}).items()}
    info = model_info(str(given.pop("model", "tvdiff")))
    preset = str(given.pop("preset", "default"))
    merged = info.preset_values(preset, source, size) | info.settings.implied_by(given) | given
    if issubclass(info.settings, RankerSettings):  # Recorded, since they change the results.
        merged.setdefault("outside_signals", ",".join(OUTSIDE_SIGNALS))
    known = {
        *DataSettings.model_fields,
        *TrainingSettings.model_fields,
        *info.settings.model_fields,
    }
    for name in merged:
        if name not in known:
            raise unknown(f"{info.name} setting", name, known)

    def share_of(group: type[Settings]) -> dict[str, Any]:
        return {name: value for name, value in merged.items() if name in group.model_fields}

    return RunConfig(
        source=without_password(source),
        model=info.name,
        preset=preset,
        data=DataSettings.parse(share_of(DataSettings)),
        training=TrainingSettings.parse(share_of(TrainingSettings)),
        hyperparameters=info.settings.parse(share_of(info.settings)).model_dump(mode="json"),
    )


def read_config(path: Path) -> dict[str, Any]:
    """Read a TOML file of ``name = value`` lines."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read the settings file {path}: {error}") from None
