"""Retrieve, then rank: the index, each user's candidates, the signals and the ranker."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tvdiff_pyg.ranking.outside import register_signal
    from tvdiff_pyg.ranking.signals.base import Columns, Signal

__all__ = ["Columns", "Signal", "register_signal"]


def __getattr__(name: str) -> Any:
    # Lazy, so that a run with no index is served without Numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "outside" if name == "register_signal" else "signals.base"
    return getattr(import_module(f"{__name__}.{module}"), name)
