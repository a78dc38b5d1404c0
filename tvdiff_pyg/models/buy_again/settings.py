"""The settings of buy-again."""

from tvdiff_pyg.models.recent_popularity.settings import Fade, RecentPopularitySettings
from tvdiff_pyg.settings.info import ModelInfo


class BuyAgainSettings(RecentPopularitySettings):
    """``fade`` is that of the best sellers, which fill a list up."""

    own_fade: Fade = "auto"
    """A user's own item fades by a factor of e over this share of the data's span, or auto."""


INFO = ModelInfo(
    name="buy-again",
    title="Buy again",
    paper="A user's own most frequent and latest items, then the recent best sellers",
    settings=BuyAgainSettings,
    serves_baskets=True,
    needs="repeats",
    search_space={
        "fade": {"low": 1e-3, "high": 3.0, "log": True},
        "own_fade": {"low": 1e-2, "high": 10.0, "log": True},
    },
)
