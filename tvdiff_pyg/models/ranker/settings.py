"""The settings of the ranker with no denoiser."""

from tvdiff_pyg.settings.info import ModelInfo
from tvdiff_pyg.settings.ranker import LEAST_DEGREES, RankerSettings


class SignalRankerSettings(RankerSettings):
    """With ``ranker=false`` it is the item graph alone."""

    ranker: bool = True
    """Rank each user's candidates by a small network that has learnt to weigh the signals."""


INFO = ModelInfo(
    name="ranker",
    title="Ranker",
    paper="TV-Diff+'s signals and ranker, with no denoiser",
    settings=SignalRankerSettings,
    serves_baskets=True,
    presets={"default": {name: {"least_degree": least} for name, least in LEAST_DEGREES.items()}},
    search_space={"candidates": [100, 200, 300]},
)
