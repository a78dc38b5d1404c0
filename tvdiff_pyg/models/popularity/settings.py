"""Popularity has no settings."""

from tvdiff_pyg.settings.base import ModelSettings
from tvdiff_pyg.settings.info import ModelInfo

INFO = ModelInfo(
    name="popularity",
    title="Popularity",
    paper="The items with the most users",
    settings=ModelSettings,
    serves_baskets=True,
)
