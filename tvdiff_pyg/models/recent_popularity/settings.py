"""The settings of recent best sellers."""

from typing import Annotated, Literal

from pydantic import Field

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo

Fade = Annotated[float, Field(gt=0)] | Literal["auto"]


class RecentPopularitySettings(ModelSettings):
    """How quickly a sale stops counting."""

    fade: Fade = "auto"
    """A pair fades by a factor of e over this share of the data's span. auto is chosen on
    validation pairs."""


INFO = ModelInfo(
    name="recent-popularity",
    title="Recent popularity",
    paper="The items with the most users lately",
    settings=RecentPopularitySettings,
    serves_baskets=True,
    needs="times",
    search_space={"fade": {"low": 1e-3, "high": 3.0, "log": True}},
)
