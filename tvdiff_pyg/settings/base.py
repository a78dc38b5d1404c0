"""What every group of settings shares: strict validation, with errors that name the setting."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tvdiff_pyg.errors import SettingsError


class Settings(BaseModel):
    """An immutable group of settings. The docstring under a field is its help text."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate values, typed or as text, and raise :class:`SettingsError` on a bad one."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown("setting", name, cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = (
                f"Bad setting {problem['loc'][0]}={problem['input']!r}: {problem['msg']}."
                if problem["loc"]
                else f"{problem['msg']}."
                for problem in error.errors()
            )
            raise SettingsError(" ".join(problems).replace("Value error, ", "")) from None


@dataclass(frozen=True)
class DataSize:
    """How much training data there is, for defaults that depend on it."""

    users: int
    items: int
    pairs: int
    ordered: bool = False
    """Whether each user's pairs are in order."""
    timed: bool = False
    cold_start: bool = False
    """Whether whole items are hidden, and only they are ranked."""


class ModelSettings(Settings):
    """One model's hyperparameters.

    A run saved before a field existed loads with the field's default, so a new field's default
    must keep the old behaviour. Better values belong in presets and in :meth:`for_size`.
    """

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """The ``default`` preset's values for data that has no preset of its own."""
        return {}

    @classmethod
    def implied_by(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Values that follow from the settings that a user gave, and outrank the preset's."""
        return {}


class GradientSettings(ModelSettings):
    """Hyperparameters of a model that is trained in epochs."""

    learning_rate: float = Field(default=1e-3, gt=0)
    """The optimiser's step size."""
    batch_size: int = Field(default=2048, ge=1)
    """Rows in a training step."""


class DiffusionSettings(GradientSettings):
    """The noise schedule of a Gaussian diffusion."""

    steps: int = Field(default=40, ge=1)
    """Diffusion steps, T."""
    noise_scale: float = Field(default=1e-3, ge=0)
    """Scales the noise. At 0 there is none."""
    beta_min: float = Field(default=1e-3, ge=0)
    """The lower bound of the noise, before scaling."""
    beta_max: float = Field(default=1e-2, ge=0)
    """The upper bound of the noise, before scaling."""

    @model_validator(mode="after")
    def _valid_schedule(self) -> Self:
        if self.beta_min > self.beta_max:
            raise ValueError(f"beta_min={self.beta_min} is above beta_max={self.beta_max}")
        if self.noise_scale * self.beta_max >= 1:
            raise ValueError("noise_scale times beta_max must be below 1")
        return self


def unknown(kind: str, name: str, known: Iterable[str]) -> SettingsError:
    """The error for a name that is not on offer, with the nearest one or the whole list."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return SettingsError(f"Unknown {kind} {name!r}. {hint}")
