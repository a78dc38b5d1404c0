"""BSPM's settings, presets and search space."""

from typing import Any, Literal

from pydantic import Field

from tvdiff_pyg.models.filters.settings import SpectralSettings
from tvdiff_pyg.settings.base import DataSize
from tvdiff_pyg.settings.info import ModelInfo


class BSPMSettings(SpectralSettings):
    """The defaults are the authors' for Gowalla."""

    rank: int = Field(default=448, ge=1)
    """The singular vectors that the low-pass term keeps."""
    low_pass_weight: float = Field(default=0.2, ge=0)
    """The weight of the low-pass term, β. At 0 no SVD is computed."""
    merge: Literal["early", "late"] = "early"
    """Add the low-pass term before sharpening, or after."""
    solver: Literal["euler", "rk4"] = "rk4"
    """How a sharpening step is taken: Euler's method or fourth-order Runge-Kutta."""
    sharpen_time: float | None = Field(default=2.5, ge=0)
    """How long to sharpen for. At 0 the model is GF-CF. Unset, it is chosen on held-out pairs."""
    sharpen_steps: int = Field(default=1, ge=1)
    """The solver's steps."""
    average: bool = False
    """Score with the mean of the blurred state and every sharpened one."""

    @classmethod
    def for_size(cls, size: DataSize) -> dict[str, Any]:
        """Gowalla's sharpening is far too strong for some data, so it is left to be chosen."""
        return super().for_size(size) | {"sharpen_time": None}


INFO = ModelInfo(
    name="bspm",
    title="BSPM",
    paper="Choi et al., Blurring-Sharpening Process Models for Collaborative Filtering, SIGIR 2023",
    settings=BSPMSettings,
    serves_baskets=True,
    presets={
        # The authors' settings.
        "default": {
            "gowalla-lightgcn": {
                "rank": 448,
                "low_pass_weight": 0.2,
                "solver": "rk4",
                "sharpen_time": 2.5,
            },
            "gowalla": {"rank": 448, "low_pass_weight": 0.2, "solver": "rk4", "sharpen_time": 2.5},
            "yelp2018": {
                "rank": 384,
                "low_pass_weight": 0.3,
                "solver": "euler",
                "sharpen_time": 1.2,
                "average": True,
            },
        },
        # As in TV-Diff's released code.
        "paper": {
            "rank": 64,
            "low_pass_weight": 0.1,
            "solver": "euler",
            "sharpen_time": 1.0,
            "sharpen_steps": 2,
        },
    },
    search_space={
        "rank": {"low": 4, "high": 1024, "log": True},
        "low_pass_weight": {"low": 0.0, "high": 0.6},
        "merge": ["early", "late"],
        "solver": ["euler", "rk4"],
        "sharpen_time": {"low": 0.0, "high": 3.0},
        "sharpen_steps": {"low": 1, "high": 2},
        "average": [False, True],
    },
)
