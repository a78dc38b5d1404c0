"""An experiment's plots."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes

from tvdiff_pyg.experiments.definitions import Experiment
from tvdiff_pyg.experiments.plots.scatter import plot_users
from tvdiff_pyg.experiments.plots.style import GREY, colour, line, marker, subplots
from tvdiff_pyg.experiments.reports.record import Report, Row
from tvdiff_pyg.experiments.reports.tables import heading, marked
from tvdiff_pyg.experiments.statistics.measurements import Measurements
from tvdiff_pyg.text import plain

_METRICS = ("recall@20", "ndcg@20")
_LABEL_CHARACTERS = 42


def plot_report(
    report: Report, experiment: Experiment, measured: Mapping[str, Measurements]
) -> list[Path]:
    """Draw the rows that have been measured, as PNG and SVG."""
    rows = [row for row in report.rows if row.runs]
    paths = [Path(report.out) / f"{report.name}.{suffix}" for suffix in ("png", "svg")]
    if experiment.plot == "thermodynamics":
        with subplots(paths, panels=2, height=2.7) as (plane, graph_entropy):
            _plane(plane, measured)
            _graph_entropy(graph_entropy, report.row_entropy)
        users = [path.with_stem(f"{report.name}-users") for path in paths]
        plot_users({label: row.per_user for label, row in measured.items()}, users)
        return paths + users
    if experiment.plot == "sweep":
        with subplots(paths, panels=2) as axes:
            for panel, name in zip(axes, _METRICS, strict=True):
                _sweep(panel, rows, name, experiment.axis, report)
        return paths
    names: Sequence[str] = _METRICS
    if experiment.plot == "efficiency":
        names = ("epoch_seconds", "train_seconds", "test_seconds", "memory_mb")
    labels = [textwrap.fill(plain(marked(row)), _LABEL_CHARACTERS) for row in rows]
    row_inches = 0.19 + 0.11 * max(label.count("\n") for label in labels)
    with subplots(paths, len(names), height=0.8 + row_inches * len(rows)) as axes:
        for number, (panel, name) in enumerate(zip(axes, names, strict=True)):
            (_bars if experiment.plot == "efficiency" else _dots)(panel, rows, name)
            panel.set_yticks(range(len(rows)), [""] * len(rows) if number % 2 else labels)
            panel.set_ylim(len(rows) - 0.5, -0.5)
            panel.tick_params(axis="y", length=0)
            panel.set_xlabel(_axis_name(name, report))
    return paths


def _axis_name(name: str, report: Report) -> str:
    if name not in _METRICS:
        return heading(name, report.shared_times)
    chosen = ", epoch chosen on test" if report.protocol == "paper" else ""
    one_seed = " († one seed)" * any(row.seed_noise_unknown for row in report.rows)
    return f"Test {heading(name)}{chosen}{one_seed}"


def _series(rows: Sequence[Row], name: str) -> tuple[list[float], list[float] | None]:
    figures = [row.figures[name] for row in rows]
    spread = [figure.std or 0 for figure in figures]
    return [figure.mean for figure in figures], spread if any(spread) else None


def _dots(panel: Axes, rows: Sequence[Row], name: str) -> None:
    """Dots, since bars would have to start at zero and hide the differences."""
    means, spread = _series(rows, name)
    published = {n: row.paper[name] for n, row in enumerate(rows) if name in row.paper}
    label = "Measured ± s.d. over seeds" if spread else "Measured" if published else None
    panel.errorbar(
        means, range(len(rows)), xerr=spread, fmt="o", capsize=2, color=colour(0), label=label
    )
    if published:
        x, y = list(published.values()), list(published)
        panel.plot(x, y, "D", color=colour(1), fillstyle="none", label="The paper")
    panel.locator_params(axis="x", nbins=5)
    panel.margins(x=0.1)


def _bars(panel: Axes, rows: Sequence[Row], name: str) -> None:
    means = [row.figures[name].mean if name in row.figures else 0 for row in rows]
    bars = panel.barh(range(len(rows)), means, 0.6, color=colour(0))
    labels = [f"{mean:,.0f}" if mean >= 100 else f"{mean:.3g}" for mean in means]
    panel.bar_label(bars, labels, padding=2, fontsize=7)
    panel.margins(x=0.15)
    panel.grid(False, axis="y")


def _sweep(panel: Axes, rows: Sequence[Row], name: str, axis: str, report: Report) -> None:
    means, spread = _series(rows, name)
    label = "Mean ± s.d. over seeds" if spread else None
    panel.errorbar(
        range(len(rows)), means, spread, fmt="o-", color=colour(0), capsize=2, label=label
    )
    panel.set_xticks(range(len(rows)), [marked(row).replace("–", "\nto ") for row in rows])
    # Without a least range, differences that are mere noise would fill the panel.
    panel.update_datalim([(0, share * max(means)) for share in (0.96, 1.01)])
    panel.autoscale_view()
    panel.set(xlabel=axis, ylabel=_axis_name(name, report))


def _plane(panel: Axes, measured: Mapping[str, Measurements]) -> None:
    for number, (label, row) in enumerate(measured.items()):
        path = row.paths[0] if row.paths else []
        energy, entropy = [point.energy for point in path], [point.entropy for point in path]
        panel.plot(
            energy,
            entropy,
            **line(number),
            marker=marker(number),
            markevery=slice(-1, None),
            label=label,
        )
    panel.set(xlabel="Energy U", ylabel="Entropy S (nats)")
    panel.set_title("Training, to a mark at the last epoch")


def _graph_entropy(panel: Axes, entropies: Mapping[str, float]) -> None:
    bars = panel.bar(list(entropies), list(entropies.values()), 0.6, color=GREY)
    panel.bar_label(bars, fmt="%.2f", padding=2, fontsize=7)
    panel.set(ylabel="Entropy S (nats)", title="The graph's own rows")
    panel.margins(y=0.1)
    panel.grid(False, axis="x")
