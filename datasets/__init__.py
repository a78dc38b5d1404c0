"""Benchmarks, the generated demo and users' own files, as ``HeteroData``."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tvdiff_pyg.datasets.benchmarks import (
        AmazonBeauty,
        DoubanBook,
        Gowalla,
        GowallaLightGCN,
        LastFM,
        Yelp2018,
    )
    from tvdiff_pyg.datasets.demo import Demo
    from tvdiff_pyg.datasets.graph import RATED_BY, RATES
    from tvdiff_pyg.datasets.load import load_data
    from tvdiff_pyg.datasets.loaded import LoadedData
    from tvdiff_pyg.datasets.sequences import BeautyNext, SportsNext

__all__ = [
    "RATED_BY",
    "RATES",
    "AmazonBeauty",
    "BeautyNext",
    "Demo",
    "DoubanBook",
    "Gowalla",
    "GowallaLightGCN",
    "LastFM",
    "LoadedData",
    "SportsNext",
    "Yelp2018",
    "load_data",
]

_MODULES = ("load", "graph", "demo", "benchmarks", "sequences")


def __getattr__(name: str) -> Any:
    # Lazy, since most of these need torch, and reading a file does not.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
