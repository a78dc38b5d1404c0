"""LightGCN's settings, presets and search space."""

from typing import Literal

from pydantic import Field

from tvdiff_pyg.models.embedding.settings import PropagationSettings
from tvdiff_pyg.settings.info import ModelInfo


class LightGCNSettings(PropagationSettings):
    """``sampler`` chooses among the three samplers of the TV-Diff paper's Table 3."""

    sampler: Literal["uniform", "sl", "ar"] = "uniform"
    """Draw a negative uniformly, by a power of its score (sl), or among the best scored (ar)."""
    sl_power: float = Field(default=0.75, gt=0, le=1)
    """With sampler=sl, the power of the score."""
    sl_mask: bool = True
    """With sampler=sl, never draw one of the user's own items."""
    gamma: float = Field(default=0.02, gt=0, le=1)
    """With sampler=ar, the share of items accepted as candidates."""


INFO = ModelInfo(
    name="lightgcn",
    title="LightGCN",
    paper="He et al., LightGCN: Simplifying and Powering Graph Convolution Network for "
    "Recommendation, SIGIR 2020",
    settings=LightGCNSettings,
    serves_baskets=False,
    presets={
        "default": {
            "epochs": 1000,
            "patience": 50,
            # An epoch of LastFM has few steps, so they are larger.
            "lastfm": {"learning_rate": 1e-2, "batch_size": 8192, "penalty": 1e-3, "patience": 30},
        },
        # The baseline of the TV-Diff paper. Its penalty, divided by the squared batch size, is
        # nearly 0.
        "paper": {
            "epochs": 1000,
            "patience": 10,
            "layers": 2,
            "penalty": 0,
            "sl_power": 1,
            "sl_mask": False,
        },
    },
    search_space={
        "learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
        "hidden": [32, 64, 128, 256],
        "layers": {"low": 1, "high": 4},
        "penalty": {"low": 1e-6, "high": 1e-2, "log": True},
    },
)
