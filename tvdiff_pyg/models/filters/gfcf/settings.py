"""GF-CF's settings, presets and search space."""

from tvdiff_pyg.models.filters.settings import SpectralSettings
from tvdiff_pyg.settings.info import ModelInfo


class GFCFSettings(SpectralSettings):
    """The defaults are the authors' for Gowalla and Yelp2018."""


INFO = ModelInfo(
    name="gf-cf",
    title="GF-CF",
    paper="Shen et al., How Powerful is Graph Convolution for Recommendation?, CIKM 2021",
    settings=GFCFSettings,
    serves_baskets=True,
    presets={
        # The authors' settings.
        "default": {
            "gowalla-lightgcn": {"rank": 256, "low_pass_weight": 0.3},
            "gowalla": {"rank": 256, "low_pass_weight": 0.3},
            "yelp2018": {"rank": 256, "low_pass_weight": 0.3},
        },
    },
    search_space={
        "rank": {"low": 4, "high": 1024, "log": True},
        "low_pass_weight": {"low": 0.0, "high": 1.5},
    },
)
