"""TIFU-KNN's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo


class TIFUKNNSettings(ModelSettings):
    """The defaults are the usual values for Ta-Feng, as in Cornac's example."""

    neighbors: int = Field(default=300, ge=1)
    """How many of the nearest users are averaged."""
    groups: int = Field(default=7, ge=1)
    """How many runs of consecutive baskets a history is cut into."""
    basket_decay: float = Field(default=0.9, gt=0, le=1)
    """A basket counts this much of the one after it."""
    group_decay: float = Field(default=0.7, gt=0, le=1)
    """A group counts this much of the one after it."""
    own_weight: float = Field(default=0.7, ge=0, le=1)
    """The share of the user's own vector in the score. The rest is the neighbours'."""


INFO = ModelInfo(
    name="tifu-knn",
    title="TIFU-KNN",
    paper="Hu et al., Modeling Personalized Item Frequency Information for Next-basket "
    "Recommendation, SIGIR 2020",
    settings=TIFUKNNSettings,
    serves_baskets=True,
    needs="repeats",
    presets={
        "default": {
            # Chosen on validation baskets.
            "ta-feng": {
                "neighbors": 195,
                "groups": 2,
                "basket_decay": 0.936,
                "group_decay": 0.635,
                "own_weight": 0.121,
            },
        },
    },
    search_space={
        "neighbors": {"low": 50, "high": 1500, "log": True},
        "groups": {"low": 2, "high": 12},
        "basket_decay": {"low": 0.5, "high": 1.0},
        "group_decay": {"low": 0.3, "high": 1.0},
        "own_weight": {"low": 0.05, "high": 0.95},
    },
)
