"""Runs' training curves, and their users' energy and entropy."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tvdiff_pyg.errors import RunError, SettingsError
from tvdiff_pyg.experiments.jobs.job import PerUser, load_per_user, training_stages
from tvdiff_pyg.experiments.jobs.pool import Log
from tvdiff_pyg.experiments.plots.scatter import plot_users
from tvdiff_pyg.experiments.plots.style import GREY, colour, line, plain_ticks, subplots
from tvdiff_pyg.runs import EpochFinished, RunFolder, find_runs
from tvdiff_pyg.runs.curves import baseline_figures, measured_part, whole_figures
from tvdiff_pyg.settings import BENCHMARKS
from tvdiff_pyg.text import plain

_LOG_RATIO = 30
_METRICS = {"recall": "Recall", "ndcg": "NDCG"}
_THERMODYNAMICS = {
    "energy": "Energy U",
    "entropy": "Entropy S (nats)",
    "free_energy": "Free energy F",
}


@dataclass(frozen=True)
class _Series:
    """A stage of a run. A closed-form run has one, with no epochs."""

    label: str
    folder: RunFolder
    split: str
    epochs: list[EpochFinished]
    whole: str
    """The label of the run's whole model, of which the epochs may measure only a part."""

    def metric(self, key: str) -> list[float]:
        """A value for each epoch, or a closed-form model's only one."""
        if self.epochs:
            return [epoch.metrics[key] for epoch in self.epochs if key in epoch.metrics]
        figures = getattr(self.folder.result(), self.split, {})
        return [figures[key]] if key in figures else []

    def thermodynamic(self, name: str) -> list[float]:
        if self.epochs:
            return [getattr(epoch.thermodynamics, name, math.nan) for epoch in self.epochs]
        result = self.folder.result()
        return [getattr(result.thermodynamics, name)] if result and result.thermodynamics else []


def plot_runs(
    runs: Sequence[Path], out: Path, suffix: str, k: int, device: str, log: Log
) -> list[Path]:
    """Write each chart, a grid of all of them, and the users' scatter, with the runs overlaid."""
    found = [folder for run in runs for folder in find_runs(run) or [RunFolder(run)]]
    folders = _named(list({folder.path.resolve(): folder for folder in found}.values()))
    series = [each for name, folder in folders.items() for each in _series(name, folder, folders)]
    if not any(each.thermodynamic("energy") for each in series):
        raise RunError("There is nothing to plot yet: no epoch has finished.")
    charts: dict[str, Callable[[Axes, Sequence[_Series]], None]] = {}
    if any(each.metric("ndcg@20") for each in series):
        if not any(each.metric(f"ndcg@{k}") for each in series):
            raise SettingsError(f"Epochs are measured at k = 10 and 20, not at {k}.")
        charts |= {name: partial(_ranking, name, k) for name in _METRICS}
    if any(each.epochs for each in series):
        charts["loss"] = _loss
    charts |= {name.replace("_", "-"): partial(_thermodynamic, name) for name in _THERMODYNAMICS}
    charts["plane"] = _plane

    out.mkdir(parents=True, exist_ok=True)
    paths = {name: out / f"{name}.{suffix}" for name in ("curves", *charts)}
    with subplots([paths["curves"]], len(charts), height=2) as axes:
        for panel, draw in zip(axes, charts.values(), strict=True):
            draw(panel, series)
    for name, draw in charts.items():
        with subplots([paths[name]]) as (panel,):
            draw(panel, series)

    users = {}
    for name, folder in folders.items():
        try:
            users[f"{name} ({plain(folder.manifest().config.title)})"] = _per_user(folder, device)
        except RunError as error:
            log(f"{name} is left out of the users' scatter. {error}")
    if users:
        paths["users"] = out / f"users.{suffix}"
        plot_users(users, [paths["users"]])
    return list(paths.values())


def _named(folders: Sequence[RunFolder]) -> dict[str, RunFolder]:
    """Runs by their folders' names, or by their paths where those would clash."""
    for folder in folders:
        folder.manifest()
    names = {plain(folder.path.resolve().name): folder for folder in folders}
    return names if len(names) == len(folders) else {plain(str(f.path)): f for f in folders}


def _series(name: str, folder: RunFolder, among: dict[str, RunFolder]) -> list[_Series]:
    """Each stage of a lone run, or the last stage of one among several."""
    stages, split = training_stages(folder), _split(folder)
    title = plain(folder.manifest().config.title)
    if len(among) > 1:
        splits_differ = len({_split(other) for other in among.values()}) > 1
        # The space keeps a name that starts with an underscore in the legend.
        title = f" {name} ({title}, {split})" if splits_differ else f" {name} ({title})"
    part = measured_part(folder.manifest().config) if stages else ""
    label = f"{title}, {part}" if part else title
    if len(among) > 1 or len(stages) < 2:
        return [_Series(label, folder, split, [[], *stages.values()][-1], title)]
    return [
        _Series(f"{label}, {stage} stage", folder, split, epochs, title)
        for stage, epochs in stages.items()
    ]


def _split(folder: RunFolder) -> str:
    return "test" if folder.manifest().config.training.protocol == "paper" else "validation"


def _per_user(folder: RunFolder, device: str) -> PerUser:
    if folder.users_file.exists():
        return load_per_user(folder.path)
    from tvdiff_pyg.storage.trained import TrainedRun

    users = TrainedRun.load(folder.path, device, judged=True).thermodynamics()
    return {name: values.numpy() for name, values in users._asdict().items()}


def _curve(panel: Axes, number: int, each: _Series, values: Sequence[float], label: str) -> None:
    if each.epochs and values:
        dots = "." if len(values) == 1 else ""
        panel.plot(range(1, len(values) + 1), values, **line(number), marker=dots, label=label)
    elif values:
        panel.axhline(values[0], **line(number), label=label)
    panel.set_xlabel("Epoch")
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def _mark_best(
    panel: Axes, number: int, each: _Series, x: Sequence[float], y: Sequence[float]
) -> None:
    if each.epochs and (best := each.epochs[-1].best_epoch):
        panel.plot(x[best - 1], y[best - 1], "*", color=colour(number), markersize=8, zorder=3)
        panel.plot([], [], "*", color=GREY, markersize=8, label="Chosen epoch")


def _ranking(name: str, k: int, panel: Axes, series: Sequence[_Series]) -> None:
    key = f"{name}@{k}"
    splits = sorted({each.split for each in series if each.metric(key)}, reverse=True)
    for number, each in enumerate(series):
        values = each.metric(key)
        _curve(panel, number, each, values, each.label)
        _mark_best(panel, number, each, range(1, len(values) + 1), values)
        if each.epochs and (whole := whole_figures(each.folder.log.read(), each.folder.result())):
            look = line(len(series) + number)
            panel.axhline(whole[key], **look, label=f"{each.whole}, with its ranker")
    # The paper chose its epoch on the test pairs, so its figure compares only with such runs.
    for source in {each.folder.manifest().config.source for each in series if each.split == "test"}:
        if source in BENCHMARKS and (published := BENCHMARKS[source].paper.get(key)):
            label = f"TV-Diff in the paper, {source} (test)"
            panel.axhline(published, color=GREY, linewidth=0.8, label=label)
    if len({each.folder.path for each in series}) == 1:
        baselines = baseline_figures(series[0].folder.log.read())
        for dashes, (label, figures) in zip((":", "-."), baselines.items(), strict=False):
            panel.axhline(figures[key], color=GREY, linestyle=dashes, label=f"Baseline: {label}")
    panel.set_ylabel(f"{_METRICS[name]}@{k} ({' or '.join(splits)})")


def _loss(panel: Axes, series: Sequence[_Series]) -> None:
    for number, each in enumerate(series):
        # A term that is always 0 is one that this model's loss does not have.
        logged = each.epochs[-1].losses if each.epochs else {}
        terms = [term for term in logged if any(epoch.losses[term] for epoch in each.epochs)]
        if len(series) == 1 and len(terms) > 1:
            for place, term in enumerate(terms):
                values = [epoch.losses[term] for epoch in each.epochs]
                _curve(panel, place, each, values, "total" if term == "loss" else f"{term} term")
            panel.legend()
        else:
            _curve(panel, number, each, [epoch.losses["loss"] for epoch in each.epochs], each.label)
    drawn = [value for curve in panel.get_lines() for value in np.asarray(curve.get_ydata())]
    if 0 < _LOG_RATIO * min(drawn) < max(drawn):
        panel.set_yscale("log")
        plain_ticks(panel.yaxis)
    panel.set_ylabel("Loss (training)")


def _thermodynamic(name: str, panel: Axes, series: Sequence[_Series]) -> None:
    for number, each in enumerate(series):
        _curve(panel, number, each, each.thermodynamic(name), each.label)
    panel.set_ylabel(_THERMODYNAMICS[name])


def _plane(panel: Axes, series: Sequence[_Series]) -> None:
    for number, each in enumerate(series):
        energy, entropy = each.thermodynamic("energy"), each.thermodynamic("entropy")
        panel.plot(energy, entropy, **line(number), label=each.label)
        panel.plot(energy[:1], entropy[:1], "o", color=colour(number), markerfacecolor="white")
        _mark_best(panel, number, each, energy, entropy)
    panel.plot([], [], "o", color=GREY, markerfacecolor="white", label="First epoch, or a fit")
    panel.set(xlabel=_THERMODYNAMICS["energy"], ylabel=_THERMODYNAMICS["entropy"])
