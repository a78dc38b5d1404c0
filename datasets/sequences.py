"""The next-item benchmarks, in which each user's items are in order and the last is the test."""

from pathlib import Path
from typing import ClassVar

from tvdiff_pyg.datasets.base import SingleGraphDataset, Transform
from tvdiff_pyg.datasets.built_in.published import read_sequences
from tvdiff_pyg.datasets.prepare import prepare
from tvdiff_pyg.settings import DataSettings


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
