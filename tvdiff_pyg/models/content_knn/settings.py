"""The settings of content-knn."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo

Auto = Literal["auto"]


class ContentKNNSettings(ModelSettings):
    """A setting of auto is chosen on validation pairs."""

    neighbors: NonNegativeInt | Auto = "auto"
    """How many of its nearest each item of a history votes for. At 0 it votes for all."""
    cosine_power: Annotated[float, Field(gt=0)] | Auto = "auto"
    """With neighbors, a vote is this power of the cosine."""
    order_power: Annotated[float, Field(ge=0)] | Auto = "auto"
    """On ordered data, divide a vote by this power of one plus its item's steps back."""


INFO = ModelInfo(
    name="content-knn",
    title="Content kNN",
    paper="The cosine of items' tf-idf tokens and vectors to those of the history",
    settings=ContentKNNSettings,
    serves_baskets=True,
    needs="features",
    search_space={
        "neighbors": [0, 10, 20, 50, 100, 200, 500],
        "cosine_power": {"low": 0.5, "high": 4.0},
        "order_power": {"low": 0.0, "high": 2.0},
    },
)
