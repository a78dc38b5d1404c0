"""MixGCF's settings, presets and search space."""

from typing import Any, Literal

from pydantic import Field

from tvdiff_pyg.models.embedding.settings import PropagationSettings
from tvdiff_pyg.settings.info import ModelInfo


class MixGCFSettings(PropagationSettings):
    """A negative that is blended from the positive and the hardest candidates."""

    candidates: int = Field(default=64, ge=1)
    """Uniform negatives among which each layer chooses, M."""
    blend: Literal["layer", "coordinate"] = "layer"
    """Draw one blending weight for a layer, or one for each candidate and coordinate."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """The share of each propagation layer's output that is dropped in training."""

    @classmethod
    def _for_small_data(cls) -> dict[str, Any]:
        return super()._for_small_data() | {"candidates": 8}


INFO = ModelInfo(
    name="mixgcf",
    title="MixGCF",
    paper="Huang et al., MixGCF: An Improved Training Method for Graph Neural Network-based "
    "Recommender Systems, KDD 2021",
    settings=MixGCFSettings,
    serves_baskets=False,
    presets={
        "default": {
            "epochs": 1000,
            "patience": 50,
            # An epoch of LastFM has few steps, so they are larger.
            "lastfm": {"learning_rate": 3e-3, "patience": 20},
        },
        # The baseline of the TV-Diff paper. Its penalty, divided by the squared batch size, is
        # nearly 0.
        "paper": {
            "epochs": 1000,
            "patience": 10,
            "layers": 2,
            "penalty": 0,
            "candidates": 1,
            "blend": "coordinate",
            "dropout": 0.1,
        },
    },
    search_space={
        "learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
        "hidden": [32, 64, 128, 256],
        "layers": {"low": 1, "high": 4},
        "penalty": {"low": 1e-6, "high": 1e-2, "log": True},
        "candidates": [1, 4, 8, 16, 32, 64],
    },
)
