"""GiffCF's settings, presets and search space."""

from typing import Any

from pydantic import Field

from tvdiff_pyg.models.autoencoders.settings import RowSettings
from tvdiff_pyg.models.filters.settings import rank_for_size
from tvdiff_pyg.settings.base import DataSize
from tvdiff_pyg.settings.info import ModelInfo


class GiffCFSettings(RowSettings):
    """The defaults are the authors' for Yelp."""

    batch_size: int = Field(default=100, ge=1)
    """Users in a training step."""
    hidden: int = Field(default=200, ge=1)
    """The width of the item table."""
    steps: int = Field(default=3, ge=1)
    """Diffusion steps, T."""
    smoothing: float = Field(default=1.5, ge=0)
    """α: how far the last step moves a history towards its smoothed form."""
    rank: int = Field(default=200, ge=1)
    """The singular vectors that the smoother's low-pass term keeps."""
    low_pass_weight: float = Field(default=0.2, ge=0)
    """ω: the weight of the low-pass term in the smoother."""
    refinement: float = Field(default=0.5, ge=0, le=1)
    """ρ: the share of what a prediction leaves unexplained that a reverse step keeps."""
    dropout: float = Field(default=0.5, ge=0, lt=1)
    """The share of a history that is hidden from the condition in training."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        rank = rank_for_size(size, cls.model_fields["rank"].default)
        return super().for_size(size) | {"rank": rank}


INFO = ModelInfo(
    name="giffcf",
    title="GiffCF",
    paper="Zhu et al., Graph Signal Diffusion Model for Collaborative Filtering, SIGIR 2024",
    settings=GiffCFSettings,
    serves_baskets=True,
    presets={
        "default": {
            "epochs": 500,
            "patience": 30,
            # An epoch of LastFM has few steps, so they are larger.
            "lastfm": {"learning_rate": 1e-2, "patience": 10},
        },
        # As in TV-Diff's released code.
        "paper": {
            "epochs": 1000,
            "batch_size": 2048,
            "hidden": 64,
            "low_pass_weight": 0.3,
            "refinement": 0.1,
        },
    },
    search_space={
        "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
        "hidden": [64, 200, 400],
        "smoothing": {"low": 0.5, "high": 3.0},
        "low_pass_weight": {"low": 0.0, "high": 0.5},
        "refinement": {"low": 0.0, "high": 1.0},
        "dropout": {"low": 0.1, "high": 0.8},
    },
)
