"""DDRM's settings, presets and search space."""

from typing import Any, Literal

from pydantic import Field

from tvdiff_pyg.models.embedding.settings import PropagationSettings, TwoStageSettings
from tvdiff_pyg.settings.info import ModelInfo


class DDRMSettings(TwoStageSettings, PropagationSettings):
    """The backbone is LightGCN, or matrix factorisation with ``layers=0``."""

    gamma: float = Field(default=0.8, ge=0)
    """A triple's weight is the sigmoid of its denoised score, to this power."""
    triples: Literal["users", "pairs"] = "users"
    """In the second stage, draw users uniformly, or visit each pair once an epoch."""

    @classmethod
    def _for_small_data(cls) -> dict[str, Any]:
        return super()._for_small_data() | {"backbone_learning_rate": 5e-3}


INFO = ModelInfo(
    name="ddrm",
    title="DDRM",
    paper="Zhao et al., Denoising Diffusion Recommender Model, SIGIR 2024",
    settings=DDRMSettings,
    serves_baskets=False,
    presets={
        "default": {
            "epochs": 1000,
            "patience": 50,
            # An epoch of LastFM has few steps, so they are larger.
            "lastfm": {
                "backbone_learning_rate": 1e-2,
                "backbone_batch_size": 8192,
                "penalty": 1e-3,
                "patience": 20,
            },
        },
        # The baseline of the TV-Diff paper.
        "paper": {
            "epochs": 1000,
            "patience": 10,
            "layers": 2,
            "outer_width": 600,
            "extra_steps": 0,
            "reconstruction_weight": 0.5,
            "gamma": 0.9,
            "triples": "pairs",
        },
    },
    search_space={
        "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
        "backbone_learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
        "hidden": [32, 64, 128],
        "layers": {"low": 1, "high": 4},
        "noise_scale": {"low": 1e-5, "high": 1e-2, "log": True},
        "reconstruction_weight": {"low": 0.1, "high": 0.6},
        "gamma": {"low": 0.0, "high": 1.0},
    },
)
