"""The data of a chart, independent of the size at which it is drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tvdiff_pyg.tui.charts.axis import drawable

Point = tuple[float, float]


@dataclass(frozen=True)
class Curve:
    """A value for each epoch: against the epoch, or against ``x`` as a path in a plane."""

    label: str
    colour: int
    epochs: Sequence[int]
    y: Sequence[float]
    x: Sequence[float] | None = None
    best_epoch: int | None = None

    def at(self, epoch: int | None) -> Point | None:
        if epoch is None or epoch not in self.epochs:
            return None
        index = self.epochs.index(epoch)
        return (self.x or self.epochs)[index], self.y[index]

    def points(self, most: int) -> list[Point]:
        """Downsample to about ``most`` points, keeping the spikes and both ends."""
        x, y = self.x or self.epochs, self.y
        stride = math.ceil(len(y) / most)
        if stride <= 2:
            return list(zip(x, y, strict=True))
        kept = {0, len(y) - 1}
        for start in range(0, len(y), stride):
            chunk = y[start : start + stride]
            finite = chunk if drawable(sum(chunk)) else list(filter(drawable, chunk))
            extremes = (min(finite), max(finite)) if finite else chunk[:1]
            kept.update(start + chunk.index(value) for value in extremes)
        return [(x[index], y[index]) for index in sorted(kept)]


@dataclass(frozen=True)
class ReferenceLine:
    """A horizontal reference line."""

    label: str
    value: float
    colour: int | None = None
    """That of a model's own line. A baseline's has none."""


@dataclass(frozen=True)
class ChartData:
    title: str
    measured_on: str = ""
    """The split that the curves were measured on."""
    curves: Sequence[Curve] = ()
    references: Sequence[ReferenceLine] = ()
    x_name: str = "epoch"
    if_empty: str = "No points yet"

    @property
    def last_epoch(self) -> int:
        return max((curve.epochs[-1] for curve in self.curves), default=0)

    @property
    def is_plane(self) -> bool:
        return any(curve.x for curve in self.curves)
