"""HDRM's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.models.embedding.settings import TwoStageSettings
from tvdiff_pyg.settings.info import ModelInfo


class HDRMSettings(TwoStageSettings):
    """The backbone is HGCF, trained by Riemannian SGD."""

    hidden: int = Field(default=64, ge=2)
    """The embeddings' width, with the hyperboloid's coordinate 0."""
    layers: int = Field(default=3, ge=1)
    """Rounds of propagation."""
    margin: float = Field(default=0.2, gt=0)
    """How much farther than the positive a negative should be, in squared distance."""
    momentum: float = Field(default=0.95, ge=0, lt=1)
    """The first stage's momentum."""
    weight_decay: float = Field(default=1e-3, ge=0)
    """The first stage's pull towards the origin."""


INFO = ModelInfo(
    name="hdrm",
    title="HDRM",
    paper="Yuan et al., Hyperbolic Diffusion Recommender Model, WWW 2025",
    settings=HDRMSettings,
    serves_baskets=False,
    presets={
        "default": {
            "epochs": 1000,
            "patience": 50,
            "lastfm": {"patience": 15},
        },
        # The baseline of the TV-Diff paper.
        "paper": {
            "epochs": 1000,
            "patience": 10,
            "layers": 2,
            "steps": 10,
            "extra_steps": 0,
            "beta_max": 1e-3,
            "reconstruction_weight": 0.5,
            "margin": 0.05,
            "batch_size": 10000,
            "backbone_batch_size": 2048,
        },
    },
    search_space={
        "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
        "backbone_learning_rate": {"low": 3e-4, "high": 1e-2, "log": True},
        "hidden": [32, 64, 128],
        "layers": {"low": 1, "high": 4},
        "margin": {"low": 0.05, "high": 1.0, "log": True},
        "weight_decay": {"low": 1e-4, "high": 1e-2, "log": True},
        "reconstruction_weight": {"low": 0.1, "high": 0.6},
    },
)
