"""Benchmarks, the generated demo and users' own files, as ``HeteroData``."""

from tvdiff_pyg.datasets.benchmarks import (
    AmazonBeauty,
    DoubanBook,
    Gowalla,
    GowallaLightGCN,
    LastFM,
    Yelp2018,
)
from tvdiff_pyg.datasets.demo import Demo
from tvdiff_pyg.datasets.graph import RATED_BY, RATES, LoadedData
from tvdiff_pyg.datasets.load import load_data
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
