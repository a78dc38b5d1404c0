"""V-SKNN's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo


class VSKNNSettings(ModelSettings):
    """The defaults were chosen on validation sessions of Diginetica."""

    neighbors: int = Field(default=50, ge=1)
    """How many of the most alike sessions vote."""
    sample: int = Field(default=500, ge=1)
    """They are sought among this many of the latest sessions that share an item."""
    latest_items: int = Field(default=20, ge=1)
    """How many of the history's latest items are read."""
    position_power: float = Field(default=1, ge=0)
    """In a similarity, the p-th of n items counts this power of p / n."""
    match_power: float = Field(default=1, ge=0)
    """Divide a session's vote by this power of 1 + the steps back to the latest item it shares."""
    idf_weight: float = Field(default=5, ge=0)
    """Multiply an item's score by 1 + this times its inverse frequency among the sessions."""


INFO = ModelInfo(
    name="vsknn",
    title="V-SKNN",
    paper="Ludewig and Jannach, Evaluation of Session-based Recommendation Algorithms, UMUAI 2018",
    settings=VSKNNSettings,
    serves_baskets=True,
    needs="order",
    search_space={
        "neighbors": [50, 100, 200, 500, 1000, 1500],
        "sample": [500, 1000, 2500, 5000, 10000],
        "position_power": [0.0, 0.5, 1.0, 2.0, 4.0],
        "match_power": [0.0, 0.5, 1.0, 2.0],
        "idf_weight": [0.0, 1.0, 2.0, 5.0, 10.0],
    },
)
