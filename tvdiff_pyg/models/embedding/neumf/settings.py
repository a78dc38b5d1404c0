"""NeuMF's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.models.embedding.settings import EmbeddingSettings
from tvdiff_pyg.settings.info import ModelInfo


class NeuMFSettings(EmbeddingSettings):
    """Each of the four tables is ``hidden`` wide."""

    layers: int = Field(default=3, ge=1)
    """Hidden layers of the MLP, each half as wide as its input."""
    negatives: int = Field(default=4, ge=1)
    """Negatives for each training pair."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """The share of each MLP layer's input that is dropped in training."""


INFO = ModelInfo(
    name="neumf",
    title="NeuMF",
    paper="He et al., Neural Collaborative Filtering, WWW 2017",
    settings=NeuMFSettings,
    serves_baskets=False,
    presets={
        "default": {
            "epochs": 200,
            "patience": 20,
            "lastfm": {"patience": 10},
        },
        # The baseline of the TV-Diff paper.
        "paper": {"epochs": 1000, "patience": 10, "layers": 1, "negatives": 1, "dropout": 0.5},
    },
    search_space={
        "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
        "hidden": [16, 32, 64, 128],
        "layers": {"low": 1, "high": 3},
        "negatives": [1, 2, 4, 8],
        "dropout": {"low": 0.0, "high": 0.5},
    },
)
