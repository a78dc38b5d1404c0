"""SGCL's settings, presets and search space."""

from typing import Literal

from pydantic import Field

from tvdiff_pyg.models.embedding.mixgcf.settings import MixGCFSettings
from tvdiff_pyg.settings.info import ModelInfo


class SGCLSettings(MixGCFSettings):
    """MixGCF's ranking loss, and a contrast between two views of the graph."""

    batch_size: int = Field(default=8000, ge=1)
    """Rows in a training step."""
    layers: int = Field(default=2, ge=0)
    """Rounds of propagation."""
    candidates: int = Field(default=40, ge=1)
    """Uniform negatives among which each layer chooses, M."""
    blend: Literal["layer", "coordinate"] = "coordinate"
    """Draw one blending weight for a layer, or one for each candidate and coordinate."""
    dropout: float = Field(default=0.1, ge=0, lt=1)
    """The share of each propagation layer's output that is dropped for the ranking loss."""
    edge_dropout: float = Field(default=0.1, ge=0, lt=1)
    """The share of the pairs that a view leaves out, ρ."""
    contrast_weight: float = Field(default=0.01, ge=0)
    """The weight of the contrastive loss."""
    contrast_temperature: float = Field(default=0.2, gt=0)
    """Divides the views' cosine similarities, τ."""


INFO = ModelInfo(
    name="sgcl",
    title="SGCL",
    paper="Zhao et al., Symmetric Graph Contrastive Learning against Noisy Views for "
    "Recommendation, TOIS 2025",
    settings=SGCLSettings,
    serves_baskets=False,
    presets={
        "default": {
            "epochs": 1000,
            "patience": 30,
            # An epoch of LastFM has few steps, so they are larger.
            "lastfm": {"learning_rate": 1e-2, "patience": 10},
        },
        # The baseline of the TV-Diff paper.
        "paper": {
            "epochs": 1000,
            "patience": 10,
            "batch_size": 2048,
            "candidates": 1,
            "contrast_weight": 1e-4,
        },
    },
    search_space={
        "learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
        "hidden": [32, 64, 128, 256],
        "layers": {"low": 1, "high": 3},
        "candidates": [1, 8, 16, 40],
        "contrast_weight": {"low": 1e-4, "high": 0.5, "log": True},
        "contrast_temperature": {"low": 0.1, "high": 1.0, "log": True},
        "edge_dropout": {"low": 0.05, "high": 0.5},
    },
)
