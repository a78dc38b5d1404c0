"""EASE's settings, presets and search space."""

from typing import Literal

from pydantic import Field

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo


class EASESettings(ModelSettings):
    """The default is the benchmark value for Gowalla."""

    ridge: float = Field(default=80, gt=0)
    """λ: the L2 penalty on the item weights."""
    precision: Literal["auto", "float64", "float32"] = "auto"
    """What the inverse is computed in. auto is float64 up to 16,384 rows, and float32 above."""


INFO = ModelInfo(
    name="ease",
    title="EASE",
    paper="Steck, Embarrassingly Shallow Autoencoders for Sparse Data, WWW 2019",
    settings=EASESettings,
    serves_baskets=True,
    presets={
        # Published benchmark values.
        "default": {
            "gowalla-lightgcn": {"ridge": 80},
            "gowalla": {"ridge": 80},
            "yelp2018": {"ridge": 300},
        },
    },
    search_space={
        "ridge": {"low": 1.0, "high": 5000.0, "log": True},
    },
)
