"""SimGCL's settings, presets and search space."""

from typing import Any

from pydantic import Field

from tvdiff_pyg.models.embedding.settings import PropagationSettings
from tvdiff_pyg.settings.info import ModelInfo


class SimGCLSettings(PropagationSettings):
    """The defaults are the paper's for Yelp2018."""

    layers: int = Field(default=3, ge=1)
    """Rounds of propagation."""
    noise: float = Field(default=0.1, ge=0)
    """The length of the noise that a view adds to each layer's embeddings, ε."""
    contrast_weight: float = Field(default=0.5, ge=0)
    """The weight of the contrastive loss, λ."""
    contrast_temperature: float = Field(default=0.2, ge=0.02)
    """Divides the views' cosine similarities, τ."""
    contrast_batch: int = Field(default=2048, ge=1)
    """A larger batch is cut into parts of this many pairs, whose nodes are contrasted."""

    @classmethod
    def _for_small_data(cls) -> dict[str, Any]:
        """Among few nodes, a strong contrast pushes apart those that belong together."""
        return super()._for_small_data() | {"contrast_weight": 0.02}


_LARGE_STEPS = {"learning_rate": 0.01, "patience": 5}

INFO = ModelInfo(
    name="simgcl",
    title="SimGCL",
    paper="Yu et al., Are Graph Augmentations Necessary? Simple Graph Contrastive Learning for "
    "Recommendation, SIGIR 2022",
    settings=SimGCLSettings,
    serves_baskets=False,
    # At the paper's step and λ, the contrast keeps the vectors short for many epochs, in which
    # accuracy falls, so patience runs out before BPR has begun to learn.
    presets={
        "default": {
            "learning_rate": 3e-3,
            "contrast_weight": 0.1,
            "lastfm": _LARGE_STEPS | {"batch_size": 8192, "contrast_weight": 0.02},
            "beauty-next": _LARGE_STEPS | {"batch_size": 8192, "contrast_weight": 0.02},
            "yelp2018": _LARGE_STEPS | {"batch_size": 16384, "epochs": 16},
        }
    },
    search_space={
        "learning_rate": {"low": 2e-3, "high": 3e-2, "log": True},
        "hidden": [32, 64, 128, 256],
        "layers": {"low": 1, "high": 4},
        "noise": {"low": 0.02, "high": 0.5, "log": True},
        "contrast_weight": {"low": 0.005, "high": 0.5, "log": True},
        "contrast_temperature": {"low": 0.1, "high": 1.0, "log": True},
    },
)
