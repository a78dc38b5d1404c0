"""The published benchmarks, as PyG datasets."""

from pathlib import Path
from typing import ClassVar

from tvdiff_pyg.datasets.base import SingleGraphDataset, Transform
from tvdiff_pyg.datasets.built_in.published import read_split
from tvdiff_pyg.datasets.prepare import prepare
from tvdiff_pyg.settings import DataSettings


class BenchmarkDataset(SingleGraphDataset):
    """A published split. ``edge_index`` trains and ``edge_label_index`` tests.

    Users and items are those of the training file. Test pairs outside them are dropped, as the
    TV-Diff authors do, and counted in ``dropped_test_pairs``.

    Args:
        root: The cache. By default ``TVDIFF_DATA_DIR``, or the system's folder for caches.
        transform: Applied to the graph on each access.
    """

    name: ClassVar[str]

    def __init__(self, root: str | Path | None = None, transform: Transform | None = None) -> None:
        loaded = prepare(self.name, *read_split(self.name, root), DataSettings())
        super().__init__(loaded.data, transform)
        self.dropped_test_pairs = loaded.dropped.get("test: unseen user or item", 0)


class LastFM(BenchmarkDataset):
    """Artists played on Last.fm, from HetRec 2011."""

    name = "lastfm"


class AmazonBeauty(BenchmarkDataset):
    """Beauty products reviewed on Amazon, from McAuley et al."""

    name = "amazon-beauty"


class DoubanBook(BenchmarkDataset):
    """Books rated on Douban, as prepared in SELFRec."""

    name = "douban-book"


class Yelp2018(BenchmarkDataset):
    """Businesses reviewed on Yelp, in LightGCN's split."""

    name = "yelp2018"


class Gowalla(BenchmarkDataset):
    """Gowalla check-ins, in the TV-Diff paper's own random split."""

    name = "gowalla"


class GowallaLightGCN(BenchmarkDataset):
    """Gowalla check-ins, in LightGCN's split. Figures on the two splits do not compare."""

    name = "gowalla-lightgcn"
