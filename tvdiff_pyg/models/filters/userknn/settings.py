"""UserKNN's settings and search space."""

from pydantic import Field

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo


class UserKNNSettings(ModelSettings):
    """Which users are a history's neighbours, and how much each counts."""

    neighbors: int = Field(default=100, ge=1)
    """The most similar users, who vote for their items."""
    shrinkage: float = Field(default=0, ge=0)
    """Added to the cosine's denominator, so that users with few items count for less."""
    degree_power: float = Field(default=0.5, ge=0, le=1)
    """The power of a neighbour's degree in that denominator. At 0.5 it is the cosine."""


INFO = ModelInfo(
    name="userknn",
    title="UserKNN",
    paper="Sarwar et al., Analysis of Recommendation Algorithms for E-Commerce, EC 2000",
    settings=UserKNNSettings,
    serves_baskets=True,
    search_space={
        "neighbors": {"low": 5, "high": 1000, "log": True},
        "shrinkage": [0, 1, 3, 10, 30, 100, 300, 1000],
        "degree_power": {"low": 0.0, "high": 1.0},
    },
)
