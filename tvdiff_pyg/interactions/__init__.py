"""Who had what, with the times, order, weights and item features that the data has."""

from tvdiff_pyg.interactions.features import ItemFeatures
from tvdiff_pyg.interactions.history import History
from tvdiff_pyg.interactions.log import Interactions

__all__ = ["History", "Interactions", "ItemFeatures"]
