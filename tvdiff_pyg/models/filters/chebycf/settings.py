"""ChebyCF's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.models.filters.settings import SpectralSettings
from tvdiff_pyg.settings.info import ModelInfo


class ChebyCFSettings(SpectralSettings):
    """The defaults are the authors' for Gowalla."""

    rank: int = Field(default=512, ge=1)
    """The singular vectors that the low-pass term keeps, η."""
    low_pass_weight: float = Field(default=0.2, ge=0)
    """The weight of the low-pass term, α. At 0 no SVD is computed."""
    order: int = Field(default=8, ge=1)
    """The degree of the Chebyshev polynomial, K."""
    flatness: float = Field(default=1.5, gt=0)
    """φ: a larger value widens the plateau in the middle of the response."""
    degree_power: float = Field(default=0.4, ge=0, le=1)
    """β: the power of the item degrees that wrap the filter."""


INFO = ModelInfo(
    name="chebycf",
    title="ChebyCF",
    paper="Kim et al., Graph Spectral Filtering with Chebyshev Interpolation for Recommendation, "
    "SIGIR 2025",
    settings=ChebyCFSettings,
    serves_baskets=True,
    presets={
        # The authors' settings.
        "default": {
            "gowalla-lightgcn": {
                "rank": 512,
                "low_pass_weight": 0.2,
                "flatness": 1.5,
                "degree_power": 0.4,
            },
            "gowalla": {"rank": 512, "low_pass_weight": 0.2, "flatness": 1.5, "degree_power": 0.4},
        },
        # As in TV-Diff's released code.
        "paper": {"rank": 256},
    },
    search_space={
        "rank": {"low": 4, "high": 1024, "log": True},
        "low_pass_weight": {"low": 0.0, "high": 0.6},
        "flatness": {"low": 1.0, "high": 20.0, "log": True},
        "degree_power": {"low": 0.0, "high": 0.6},
    },
)
