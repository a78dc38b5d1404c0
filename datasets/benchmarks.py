"""The published benchmarks, as PyG datasets."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets.base import SingleGraphDataset, Transform
from tvdiff_pyg.datasets.download import cache_folder, fetch
from tvdiff_pyg.datasets.graph import RATES, build_graph
from tvdiff_pyg.settings.benchmarks import BENCHMARKS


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
        benchmark = BENCHMARKS[self.name]
        folder = (cache_folder() if root is None else Path(root)) / self.name
        train_file = fetch(benchmark, "train.txt", benchmark.train_checksum, folder)
        test_file = fetch(benchmark, "test.txt", benchmark.test_checksum, folder)
        train = read_pairs(train_file, benchmark.adjacency)
        test = read_pairs(test_file, benchmark.adjacency)

        users, items = train[0].unique(), train[1].unique()
        known = torch.isin(test[0], users) & torch.isin(test[1], items)

        def renumber(pairs: Tensor) -> Tensor:
            keys = torch.searchsorted(users, pairs[0]) * len(items)
            keys = (keys + torch.searchsorted(items, pairs[1])).unique()
            return torch.stack([keys // len(items), keys % len(items)])

        user_ids, item_ids = ([str(id_) for id_ in ids.tolist()] for ids in (users, items))
        graph = build_graph(user_ids, item_ids, renumber(train), renumber(test[:, known]))
        super().__init__(graph, transform)
        self._lines = torch.stack(
            [torch.searchsorted(users, train[0]), torch.searchsorted(items, train[1])]
        )
        self.dropped_test_pairs = int((~known).sum())

    def in_file_order(self) -> HeteroData:
        """The graph, with its training edges in the order of the file's lines."""
        graph = self.get(0)
        edges = graph[RATES]
        return build_graph(
            graph["user"].ids, graph["item"].ids, self._lines, edges.edge_label_index
        )


def read_pairs(path: Path, adjacency: bool) -> Tensor:
    if adjacency:
        pairs = np.array(list(_adjacency_pairs(path)), dtype=np.int64)
    else:
        pairs = np.loadtxt(path, dtype=np.int64, usecols=(0, 1), ndmin=2)
    return torch.from_numpy(pairs).t().contiguous()


def _adjacency_pairs(path: Path) -> Iterator[tuple[int, int]]:
    for line in path.read_text("ascii").splitlines():
        ids = [int(field) for field in line.split()]
        yield from ((ids[0], item) for item in ids[1:])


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


DATASETS: dict[str, type[BenchmarkDataset]] = {
    dataset.name: dataset
    for dataset in (LastFM, AmazonBeauty, DoubanBook, Yelp2018, Gowalla, GowallaLightGCN)
}
