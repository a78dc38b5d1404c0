"""CODIGEM's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.models.autoencoders.settings import Optimizer, RowSettings
from tvdiff_pyg.settings.info import ModelInfo


class CODIGEMSettings(RowSettings):
    """The number of diffusion steps is not a setting, because it cannot change a score."""

    optimizer: Optimizer = "adamax"
    """adam, adamax or adagrad."""
    batch_size: int = Field(default=200, ge=1)
    """Users in a training step."""
    hidden: int = Field(default=200, ge=1)
    """The width of the decoder's hidden layers."""
    layers: int = Field(default=5, ge=1)
    """The decoder's hidden layers."""
    beta: float = Field(default=1e-4, ge=0, lt=1)
    """The variance of a noising step."""


INFO = ModelInfo(
    name="codigem",
    title="CODIGEM",
    paper="Walker et al., Recommendation via Collaborative Diffusion Generative Model, KSEM 2022",
    settings=CODIGEMSettings,
    serves_baskets=True,
    presets={
        # A deep decoder can rank by popularity for many epochs before it does better.
        "default": {
            "epochs": 500,
            "patience": 30,
            # An epoch of LastFM has few steps, so they are larger.
            "lastfm": {"learning_rate": 3e-3, "patience": 20},
        },
        # As in TV-Diff's released code.
        "paper": {"epochs": 1000, "optimizer": "adam", "batch_size": 2048},
    },
    search_space={
        "learning_rate": {"low": 1e-4, "high": 2e-2, "log": True},
        "hidden": [100, 200, 400, 800],
        "layers": {"low": 1, "high": 5},
        "beta": {"low": 1e-5, "high": 0.1, "log": True},
    },
)
