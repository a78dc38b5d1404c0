"""The next-item benchmarks, in which each user's items are in order and the last is the test."""

import hashlib
import json
from pathlib import Path
from typing import ClassVar

import numpy as np

from tvdiff_pyg.datasets.base import SingleGraphDataset, Transform
from tvdiff_pyg.datasets.benchmarks import read_pairs
from tvdiff_pyg.datasets.catalogue import Catalogue
from tvdiff_pyg.datasets.download import cache_folder, fetch
from tvdiff_pyg.datasets.prepare import prepare
from tvdiff_pyg.datasets.rows import Rows
from tvdiff_pyg.settings import BENCHMARKS, DataSettings


def read_sequences(name: str, root: str | Path | None = None) -> Rows:
    """Every row, in the file's order.

    The file numbers its items as they first appear, so a test item often has the number after
    that of its user's previous item. A hash of the id gives them numbers that tell nothing.
    """
    benchmark = BENCHMARKS[name]
    folder = (cache_folder() if root is None else Path(root)) / name
    path = fetch(benchmark, "sequences.txt", benchmark.train_checksum, folder)
    users, items = (
        np.unique(ids, return_inverse=True) for ids in read_pairs(path, adjacency=True).numpy()
    )
    user_ids, item_ids = ([str(id_) for id_ in ids] for ids, _ in (users, items))
    return Rows(user_ids, item_ids, np.stack([users[1], items[1]]), item_order=_hashed)


def read_attributes(name: str) -> Catalogue:
    """Each item's brand and categories, as numbers in one list."""
    benchmark = BENCHMARKS[name]
    path = fetch(benchmark, "attributes.json", benchmark.attributes_checksum, cache_folder() / name)
    attributes = json.loads(path.read_bytes())
    lists = [list(dict.fromkeys(map(str, numbers))) for numbers in attributes.values()]
    return Catalogue(list(attributes), {"attributes": "list"}, {"attributes": lists})


def _hashed(id_: str) -> bytes:
    return hashlib.sha256(id_.encode()).digest()


class SequenceDataset(SingleGraphDataset):
    """``edge_label_index`` holds each user's last item, and ``edge_index`` the others.

    The edges are sorted by number. Their order is in ``load_data(name).train``.

    Args:
        root: The cache. By default ``TVDIFF_DATA_DIR``, or the system's folder for caches.
        transform: Applied to the graph on each access.
    """

    name: ClassVar[str]

    def __init__(self, root: str | Path | None = None, transform: Transform | None = None) -> None:
        rows, settings = read_sequences(self.name, root), DataSettings(split="leave-last-out")
        super().__init__(prepare(self.name, rows, None, settings).data, transform)


class BeautyNext(SequenceDataset):
    """Beauty products reviewed on Amazon, as prepared for S3-Rec."""

    name = "beauty-next"


class SportsNext(SequenceDataset):
    """Sports and outdoor products reviewed on Amazon, as prepared for S3-Rec."""

    name = "sports-next"
