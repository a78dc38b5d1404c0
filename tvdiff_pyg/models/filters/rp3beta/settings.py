"""RP3β's settings and search space."""

from pydantic import Field

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo


class RP3BetaSettings(ModelSettings):
    """A random walk from item to user to item, which discounts popular ends."""

    walk_power: float = Field(default=0.7, ge=0, le=3)
    """The power of each step's probability, α."""
    popularity_power: float = Field(default=0.3, ge=0, le=3)
    """The power of the last item's degree, by which a walk is divided, β."""
    neighbors: int = Field(default=200, ge=1)
    """The strongest walks that each item keeps."""
    normalize: bool = False
    """Scale the walks that each item keeps to sum to 1."""


INFO = ModelInfo(
    name="rp3beta",
    title="RP3beta",
    paper="Paudel et al., Updatable, Accurate, Diverse, and Scalable Recommendations for "
    "Interactive Applications, ACM TiiS 2016",
    settings=RP3BetaSettings,
    serves_baskets=True,
    search_space={
        "walk_power": {"low": 0.0, "high": 1.5},
        "popularity_power": {"low": 0.0, "high": 1.0},
        "neighbors": {"low": 5, "high": 1000, "log": True},
        "normalize": [False, True],
    },
)
