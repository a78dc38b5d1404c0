"""DiffRec's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.models.autoencoders.settings import RowSettings
from tvdiff_pyg.settings.base import DiffusionSettings
from tvdiff_pyg.settings.info import ModelInfo


class DiffRecSettings(RowSettings, DiffusionSettings):
    """The defaults are the authors' for Yelp."""

    learning_rate: float = Field(default=1e-5, gt=0)
    """The optimiser's step size."""
    batch_size: int = Field(default=400, ge=1)
    """Users in a training step."""
    steps: int = Field(default=5, ge=1)
    """Diffusion steps, T."""
    noise_scale: float = Field(default=0.01, ge=0)
    """Scales the noise. At 0 there is none, and every step has the same weight in the loss."""
    hidden: int = Field(default=1000, ge=1)
    """The denoiser's width."""
    time_dim: int = Field(default=10, ge=2, multiple_of=2)
    """The width of the time code."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The share of a noised history that is hidden in training."""


INFO = ModelInfo(
    name="diffrec",
    title="DiffRec",
    paper="Wang et al., Diffusion Recommender Model, SIGIR 2023",
    settings=DiffRecSettings,
    serves_baskets=True,
    presets={
        # The authors tune the learning rate for each data set, from 1e-5 to 1e-3.
        "default": {
            "epochs": 1000,
            "patience": 30,
            "learning_rate": 1e-4,
            # An epoch of LastFM has few steps, so they are larger.
            "lastfm": {"learning_rate": 3e-4, "patience": 15},
        },
        # As in TV-Diff's released code, but in batches: there, all users make one update.
        "paper": {
            "epochs": 1000,
            "learning_rate": 1e-3,
            "steps": 40,
            "beta_min": 5e-3,
            "time_dim": 64,
        },
    },
    search_space={
        "learning_rate": {"low": 1e-5, "high": 3e-3, "log": True},
        "hidden": [200, 600, 1000],
        "steps": [2, 5, 10, 40, 100],
        "noise_scale": {"low": 1e-5, "high": 0.1, "log": True},
        "dropout": {"low": 0.1, "high": 0.8},
    },
)
