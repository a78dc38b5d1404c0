"""MultiVAE's settings, presets and search space."""

import math
from typing import Any

from pydantic import Field

from tvdiff_pyg.models.autoencoders.settings import RowSettings
from tvdiff_pyg.settings.base import DataSize
from tvdiff_pyg.settings.info import ModelInfo

_ANNEAL_EPOCHS = 200


class MultiVAESettings(RowSettings):
    """The defaults are the authors' for MovieLens-20M."""

    batch_size: int = Field(default=500, ge=1)
    """Users in a training step."""
    hidden: int = Field(default=600, ge=1)
    """The width of the encoder's and the decoder's hidden layer."""
    latent: int = Field(default=200, ge=1)
    """The width of the latent code."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The share of a history that is hidden in training."""
    kl_weight: float = Field(default=0.2, ge=0)
    """β: the most weight that the KL term gets."""
    anneal_steps: int = Field(default=200_000, ge=1)
    """The KL term's weight rises by 1/anneal_steps a step, up to kl_weight."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """The ramp is set in epochs, as few users would never reach the end of the authors'."""
        values = super().for_size(size)
        steps = max(math.ceil(size.users / values["batch_size"]), 1)
        return values | {"anneal_steps": _ANNEAL_EPOCHS * steps}


INFO = ModelInfo(
    name="multivae",
    title="MultiVAE",
    paper="Liang et al., Variational Autoencoders for Collaborative Filtering, WWW 2018",
    settings=MultiVAESettings,
    serves_baskets=True,
    presets={
        "default": {"epochs": 500, "patience": 30},
        # As in TV-Diff's released code, but with an update for every batch.
        "paper": {"epochs": 1000, "batch_size": 2048, "latent": 100},
    },
    search_space={
        "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
        "hidden": [200, 600, 1000],
        "latent": [50, 100, 200],
        "dropout": {"low": 0.1, "high": 0.8},
        "kl_weight": {"low": 0.0, "high": 1.0},
    },
)
