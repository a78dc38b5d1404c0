"""Each user's original energy and entropy against the reconstructed ones."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from tvdiff_pyg.experiments.jobs.job import PerUser
from tvdiff_pyg.experiments.plots.style import GREY, colour, plain_ticks, subplots

_NAMES = {"energy": "energy", "entropy": "entropy (nats)"}
_MOST_COLUMNS = 4


def plot_users(models: Mapping[str, PerUser], paths: Sequence[Path]) -> None:
    """A pair of panels for each model, on common axes: side by side for one, else stacked."""
    alone, across = len(models) == 1, min(len(models), _MOST_COLUMNS)
    panels = 2 * across * -(-len(models) // across)
    with subplots(paths, panels, max(across, 2), height=2.5 if across <= 2 else 2) as axes:
        for number, (label, users) in enumerate(models.items()):
            band, column = divmod(number, across)
            for row, (name, words) in enumerate(_NAMES.items()):
                panel = axes[(2 * band + row) * across + column]
                x, y = users[f"data_{name}"], users[name]
                panel.scatter(x, y, s=5, color=colour(number), alpha=0.4, linewidths=0)
                _frame(panel, name, list(models.values()))
                panel.set_xlabel(f"Original {words}")
                if row == 0 and not alone:
                    panel.set_title(textwrap.fill(label, 88 // across))
                if column == 0:
                    panel.set_ylabel(f"Reconstructed {name}")
        for panel in axes:
            panel.set_visible(panel.has_data())


def _frame(panel: Axes, name: str, models: Sequence[PerUser]) -> None:
    """Limits that hold every model's points, and the diagonal."""
    original = np.concatenate([users[f"data_{name}"] for users in models])
    span = np.linspace(0.9 * original.min(), 1.1 * original.max() + 0.1)
    bottom = min(span[0], *(users[name].min() for users in models))
    top = max(span[-1], *(users[name].max() for users in models))
    panel.plot(span, span, "--", color=GREY, linewidth=0.7, label="A perfect reconstruction")
    if name == "energy":  # Degrees are heavy-tailed, and a reconstructed energy may be zero.
        panel.set_xscale("log")
        panel.set_yscale("symlog", linthresh=0.01, linscale=0.5)
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if top < 100 * span[0] else (1,)))
        plain_ticks(panel.xaxis)
        plain_ticks(panel.yaxis)
    panel.set(xlim=(span[0], span[-1]), ylim=(0.7 * bottom, 1.05 * top))
