"""AHNS's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.models.embedding.settings import PropagationSettings
from tvdiff_pyg.settings.info import ModelInfo


class AHNSSettings(PropagationSettings):
    """The negative's target score is ``beta * (positive score + alpha) ** (power + 1)``."""

    layers: int = Field(default=0, ge=0)
    """Rounds of propagation. At 0 the backbone is matrix factorisation."""
    candidates: int = Field(default=32, ge=1)
    """Uniform negatives of which the nearest to the target score is kept, M."""
    alpha: float = Field(default=1.0, ge=0)
    """Shifts the positive's score."""
    beta: float = Field(default=0.1, gt=0)
    """Scales the target score."""
    power: int = Field(default=-2, le=-1)
    """p. The lower it is, the faster the target falls as the positive's score rises."""


INFO = ModelInfo(
    name="ahns",
    title="AHNS",
    paper="Lai et al., Adaptive Hardness Negative Sampling for Collaborative Filtering, AAAI 2024",
    settings=AHNSSettings,
    serves_baskets=False,
    presets={
        "default": {"epochs": 1000, "patience": 50},
        # The baseline of the TV-Diff paper. Its penalty, divided by the squared batch size, is
        # nearly 0.
        "paper": {
            "epochs": 1000,
            "patience": 10,
            "layers": 2,
            "penalty": 0,
            "alpha": 0.1,
            "beta": 1.0,
            "candidates": 64,
        },
    },
    search_space={
        "learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
        "hidden": [32, 64, 128, 256],
        "layers": {"low": 0, "high": 3},
        "penalty": {"low": 1e-6, "high": 1e-2, "log": True},
        "candidates": [4, 8, 16, 32, 64],
        "alpha": {"low": 0.1, "high": 1.0},
        "beta": {"low": 0.1, "high": 1.0},
    },
)
