"""Who had what, with the times, orders, weights and item features that the data has."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tvdiff_pyg.interactions.features import ItemFeatures
from tvdiff_pyg.interactions.log import Interactions

if TYPE_CHECKING:
    from tvdiff_pyg.interactions.history import History

__all__ = ["History", "Interactions", "ItemFeatures"]


def __getattr__(name: str) -> Any:
    if name != "History":  # the only one that needs torch
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.history").History
