"""The files of the published benchmarks."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tvdiff_pyg.datasets.built_in.download import fetch
from tvdiff_pyg.datasets.catalogue import Catalogue
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.interactions.sorting import Integers
from tvdiff_pyg.settings import BENCHMARKS


def read_split(name: str, root: str | Path | None = None) -> tuple[SourceRows, SourceRows]:
    """The rows of the training file and of the test file."""
    benchmark = BENCHMARKS[name]
    train_file = fetch(benchmark, "train.txt", benchmark.train_checksum, root)
    test_file = fetch(benchmark, "test.txt", benchmark.test_checksum, root)
    train, test = (_read_rows(file, benchmark.adjacency) for file in (train_file, test_file))
    train.numbered = test.numbered = True
    return train, test


def read_sequences(name: str, root: str | Path | None = None) -> SourceRows:
    """Every row, in the file's order.

    The file numbers its items as they first appear, so a test item often has the number after
    that of its user's previous item. A hash of the id gives them numbers that tell nothing.
    """
    benchmark = BENCHMARKS[name]
    path = fetch(benchmark, next(iter(benchmark.sources)), benchmark.train_checksum, root)
    rows = _read_baskets(path) if benchmark.baskets else _read_rows(path, adjacency=True)
    rows.item_order = lambda id_: hashlib.sha256(id_.encode()).digest()
    return rows


def read_attributes(name: str) -> Catalogue:
    """Each item's brand and categories, as numbers in one list."""
    benchmark = BENCHMARKS[name]
    path = fetch(benchmark, "attributes.json", benchmark.attributes_checksum)
    attributes = json.loads(path.read_bytes())
    lists = [list(dict.fromkeys(map(str, numbers))) for numbers in attributes.values()]
    return Catalogue(list(attributes), {"attributes": "list"}, {"attributes": lists})


def _read_rows(path: Path, adjacency: bool) -> SourceRows:
    pairs: Integers
    if adjacency:
        pairs = np.array(list(_adjacency_pairs(path)), dtype=np.int64)
    else:
        pairs = np.loadtxt(path, dtype=np.int64, usecols=(0, 1), ndmin=2)
    return _numbered(pairs)


def _read_baskets(path: Path) -> SourceRows:
    lines = np.array(
        [
            (int(user), item, turn)
            for user, baskets in json.loads(path.read_bytes()).items()
            for turn, basket in enumerate(baskets)
            for item in basket
        ]
    )
    rows = _numbered(lines[:, :2])
    rows.set(order_key=lines[:, 2].astype(np.int32))
    return rows


def _numbered(pairs: Integers) -> SourceRows:
    users, items = (np.unique(ids, return_inverse=True) for ids in pairs.T)
    user_ids, item_ids = (list(map(str, ids.tolist())) for ids, _ in (users, items))
    return SourceRows.of(user_ids, item_ids, np.stack([users[1], items[1]]))


def _adjacency_pairs(path: Path) -> Iterator[tuple[int, int]]:
    for line in path.read_text("ascii").splitlines():
        ids = [int(field) for field in line.split()]
        yield from ((ids[0], item) for item in ids[1:])
