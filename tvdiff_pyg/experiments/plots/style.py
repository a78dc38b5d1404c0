"""The look that all plots share: sized for a paper's column, and legible in greyscale."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from tvdiff_pyg.runs.atomic import replacing

COLUMN_INCHES = 3.4
GREY = "#666666"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "os^Dv"
_PAPER: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "text.parse_math": False,  # A run's name may hold dollar signs.
    "figure.constrained_layout.wspace": 0.05,
    "savefig.dpi": 300,
    "svg.hashsalt": "tvdiff-pyg",
    "pdf.fonttype": 42,
}


@contextmanager
def subplots(
    paths: Sequence[Path], panels: int = 1, columns: int = 2, height: float = 2.4
) -> Iterator[list[Axes]]:
    """Yield a grid of panels, and save it to each path with one legend for all of them."""
    columns = min(panels, columns)
    rows = -(-panels // columns)
    with matplotlib.rc_context(_PAPER):
        size = (COLUMN_INCHES * min(columns, 2), height * rows)
        figure = Figure(size, layout="constrained")
        axes = [figure.add_subplot(rows, columns, number) for number in range(1, panels)]
        axes.append(figure.add_subplot(rows, columns, (panels, rows * columns)))  # Fills its row.
        yield axes
        entries: dict[str, Artist] = {}
        for panel in axes:
            if panel.get_legend() is None:
                handles, labels = panel.get_legend_handles_labels()
                entries |= dict(zip(labels, handles, strict=True))
        if entries:
            # Keys to the marks, which are grey, follow the series.
            entries = dict(sorted(entries.items(), key=lambda entry: _is_grey(entry[1])))
            across = max(1, int(size[0] * 16 / (max(map(len, entries)) + 8)))
            lines = -(-len(entries) // across)
            figure.set_figheight(size[1] + 0.16 * lines)
            across = -(-len(entries) // lines)
            labels = [label.strip() for label in entries]
            figure.legend(entries.values(), labels, loc="outside lower center", ncols=across)
        for path in paths:
            with replacing(path) as partial:
                figure.savefig(partial, format=path.suffix.removeprefix("."))


def _is_grey(handle: Artist) -> bool:
    return isinstance(handle, Line2D) and handle.get_color() == GREY


def plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers, since its own labels need maths to be on."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def line(number: int) -> dict[str, Any]:
    """The look of a series, which no other among the first 28 has."""
    return {"color": colour(number), "linestyle": _DASHES[number % len(_DASHES)]}
