"""LinkProp's settings, presets and search space."""

from pydantic import Field

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo


class LinkPropSettings(ModelSettings):
    """The powers of the four degrees along a walk from a user to an item, a peer and a target."""

    user_power: float = Field(default=0.5, ge=0, le=2)
    """α, for the user. It changes a ranking only with rounds above 1."""
    item_power: float | None = Field(default=None, ge=0, le=2)
    """β, for an item of the history. Unset, it is chosen on held-out pairs."""
    peer_power: float | None = Field(default=None, ge=0, le=2)
    """γ, for another user of that item. Unset, it is chosen on held-out pairs."""
    target_power: float | None = Field(default=None, ge=0, le=2)
    """δ, for the item that is scored. Unset, it is chosen on held-out pairs."""
    rounds: int = Field(default=1, ge=1)
    """Above 1 this is LinkProp-Multi: each round's best links add to the next one's degrees."""
    link_share: float = Field(default=0.05, gt=0, le=1)
    """t: the links added by a round, as a share of the training pairs."""


INFO = ModelInfo(
    name="linkprop",
    title="LinkProp",
    paper="Fu et al., Revisiting Neighborhood-based Link Prediction for Collaborative Filtering, "
    "WWW 2022 Companion",
    settings=LinkPropSettings,
    serves_baskets=True,
    presets={
        # As in TV-Diff's released code. The default preset chooses these on held-out pairs.
        "paper": {"item_power": 0.5, "peer_power": 0.5, "target_power": 0.5},
    },
    search_space={
        "item_power": {"low": 0.0, "high": 1.0},
        "peer_power": {"low": 0.0, "high": 1.0},
        "target_power": {"low": 0.0, "high": 1.0},
        "user_power": {"low": 0.0, "high": 1.0},
        "rounds": {"low": 1, "high": 3},
        "link_share": {"low": 0.05, "high": 1.0, "log": True},
    },
)
