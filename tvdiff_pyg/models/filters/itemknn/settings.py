"""ItemKNN's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo


class ItemKNNSettings(ModelSettings):
    """The defaults are the benchmark values for Gowalla."""

    neighbors: int = Field(default=100, ge=1)
    """The most similar items that each item keeps."""
    shrinkage: float = Field(default=0, ge=0)
    """Added to the cosine's denominator, so that similarities of rare items count for less."""
    normalize: bool = False
    """Scale each item's similarities to sum to 1."""


INFO = ModelInfo(
    name="itemknn",
    title="ItemKNN",
    paper="Deshpande and Karypis, Item-Based Top-N Recommendation Algorithms, ACM TOIS 2004",
    settings=ItemKNNSettings,
    serves_baskets=True,
    presets={
        # Published benchmark values.
        "default": {
            "gowalla-lightgcn": {"neighbors": 100},
            "gowalla": {"neighbors": 100},
            "yelp2018": {"neighbors": 150},
        },
    },
    search_space={
        "neighbors": {"low": 5, "high": 1000, "log": True},
        "shrinkage": [0, 1, 3, 10, 30, 100, 300, 1000],
        "normalize": [False, True],
    },
)
