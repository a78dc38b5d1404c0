"""CDAE's settings, presets and search space."""

from typing import Any, Literal

from pydantic import Field

from tvdiff_pyg.models.autoencoders.settings import Optimizer, RowSettings
from tvdiff_pyg.settings.base import DataSize
from tvdiff_pyg.settings.info import ModelInfo


class CDAESettings(RowSettings):
    """The paper trains one user a step and tunes the rest, so the step's settings are ours."""

    optimizer: Optimizer = "adagrad"
    """adam, adamax or adagrad."""
    learning_rate: float = Field(default=0.1, gt=0)
    """The optimiser's step size."""
    batch_size: int = Field(default=256, ge=1)
    """Users in a training step."""
    weight_decay: float = Field(default=1e-3, ge=0)
    """An L2 penalty on all weights, beside a loss that is summed over a user's items."""
    hidden: int = Field(default=50, ge=1)
    """The hidden layer's width."""
    activation: Literal["sigmoid", "identity", "relu"] = "sigmoid"
    """The hidden layer's activation."""
    dropout: float = Field(default=0.4, ge=0, lt=1)
    """q: the share of a history that is hidden in training."""
    targets: Literal["sampled", "all"] = "sampled"
    """Whether the loss covers a user's items and sampled negatives, or every item."""
    negatives: int = Field(default=5, ge=1)
    """Sampled negatives for each of a user's items."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """The loss is a mean over users, so with many of them a fixed penalty would drown it."""
        most = cls.model_fields["weight_decay"].default
        return super().for_size(size) | {"weight_decay": min(2 / max(size.users, 1), most)}


INFO = ModelInfo(
    name="cdae",
    title="CDAE",
    paper="Wu et al., Collaborative Denoising Auto-Encoders for Top-N Recommender Systems, WSDM "
    "2016",
    settings=CDAESettings,
    serves_baskets=True,
    presets={
        "default": {"epochs": 500, "patience": 30},
        # As in TV-Diff's released code. Its penalty is on unsquared norms, and nearly nothing.
        "paper": {
            "epochs": 1000,
            "optimizer": "adam",
            "learning_rate": 1e-3,
            "batch_size": 2048,
            "weight_decay": 0,
            "hidden": 1000,
            "activation": "relu",
            "targets": "all",
        },
    },
    search_space={
        "optimizer": ["adagrad", "adam"],
        "learning_rate": {"low": 5e-4, "high": 0.3, "log": True},
        "hidden": [50, 100, 200, 500, 1000],
        "activation": ["sigmoid", "identity", "relu"],
        "dropout": {"low": 0.0, "high": 0.8},
        "weight_decay": {"low": 1e-6, "high": 0.1, "log": True},
    },
)
