"""iALS's settings and search space."""

from typing import Any

from pydantic import Field

from tvdiff_pyg.models.filters.settings import rank_for_size
from tvdiff_pyg.settings.base import DataSize, ModelSettings
from tvdiff_pyg.settings.info import ModelInfo


class IALSSettings(ModelSettings):
    """A weighted factorisation of the whole matrix, zeros included."""

    rank: int = Field(default=256, ge=1)
    """The factors of a user and of an item."""
    confidence: float = Field(default=30, ge=0)
    """A pair counts 1 + this times its weight, where any other cell counts 1. It is α."""
    ridge: float = Field(default=50, gt=0)
    """The weight of the factors' squared norms, λ."""
    iterations: int = Field(default=10, ge=1)
    """Rounds of solving for the users and then for the items."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        return {"rank": rank_for_size(size, cls.model_fields["rank"].default)}


INFO = ModelInfo(
    name="ials",
    title="iALS",
    paper="Hu et al., Collaborative Filtering for Implicit Feedback Datasets, ICDM 2008",
    settings=IALSSettings,
    serves_baskets=True,
    extra="implicit",
    search_space={
        "rank": [16, 32, 64, 128, 256, 512],
        "confidence": {"low": 1.0, "high": 300.0, "log": True},
        "ridge": {"low": 1.0, "high": 1000.0, "log": True},
        "iterations": {"low": 4, "high": 20},
    },
)
