"""Builds each chart's data from one run, or from several overlaid runs."""

import math
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from tvdiff_pyg.runs import EpochFinished
from tvdiff_pyg.runs.curves import baseline_figures, measured_part, whole_figures
from tvdiff_pyg.settings import BENCHMARKS
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.charts.axis import drawable
from tvdiff_pyg.tui.charts.data import ChartData, Curve, ReferenceLine
from tvdiff_pyg.tui.state.run import WatchedRun

CHART_TITLES = {
    "recall": "Recall",
    "ndcg": "NDCG",
    "energy": "Energy",
    "entropy": "Entropy",
    "loss": "Loss",
    "free_energy": "Free energy",
    "plane": "Energy–entropy path",
}
Epochs = list[EpochFinished]


def build_chart(
    chart: str, runs: Sequence[WatchedRun], k: int, metric: str = "recall"
) -> ChartData:
    """The data that ``chart``, a key of ``CHART_TITLES``, shows for these runs.

    The first chart shows ``metric``.
    """
    if chart in ("recall", "ndcg"):
        return _ranking(f"{metric if chart == 'recall' else chart}@{k}", runs)
    return _loss(runs) if chart == "loss" else _thermodynamic(chart, runs)


def measured(runs: Sequence[WatchedRun]) -> tuple[list[str], list[int]]:
    """The metrics that the runs were measured by, and the values of K."""
    stages = (epochs for run in runs for epochs in run.history.training_stages().values())
    keys = [key.partition("@") for epochs in stages for key in epochs[-1].metrics]
    return [*dict.fromkeys(name for name, _, _ in keys)], sorted({int(k) for _, _, k in keys})


def _ranking(key: str, runs: Sequence[WatchedRun]) -> ChartData:
    found = list(_stages(runs, lambda epoch: key in epoch.metrics))
    closed_form = list(_closed_form_scores(key, runs))
    splits = {str(epochs[-1].split) for _, _, epochs in found} | {s for _, s, _ in closed_form}

    def named(label: str, split: str | None) -> str:
        return f"{label} ({split})" if len(splits) > 1 else label

    curves = [
        Curve(
            named(label, epochs[-1].split),
            colour,
            _numbers(epochs),
            [epoch.metrics.get(key, math.nan) for epoch in epochs],
            best_epoch=epochs[-1].best_epoch,
        )
        for label, colour, epochs in found
    ]
    references = [ReferenceLine(named(name, split), value) for name, split, value in closed_form]
    return ChartData(
        formatting.metric_name(key),
        " and ".join(sorted(splits, reverse=True)),
        curves,
        [*_whole_models(key, runs), *references, *_baselines(key, runs), *_published(key, runs)],
        if_empty="Nothing is held out" if any(run.last_epoch for run in runs) else "No points yet",
    )


def _whole_models(key: str, runs: Sequence[WatchedRun]) -> Iterator[ReferenceLine]:
    """A ranker is learnt after the last epoch, so a model with its ranker has no curve."""
    for number, run in enumerate(runs):
        figures = whole_figures(run.history.messages, run.result)
        if run.config and run.history.stages and key in figures:
            label, colour = (run.name, number) if runs[1:] else (run.config.title, 1)
            yield ReferenceLine(label, figures[key], colour)


def _baselines(key: str, runs: Sequence[WatchedRun]) -> list[ReferenceLine]:
    baselines = {} if len(runs) != 1 else baseline_figures(runs[0].history.messages)
    return [ReferenceLine(name, each[key]) for name, each in baselines.items() if key in each]


def _closed_form_scores(key: str, runs: Sequence[WatchedRun]) -> Iterator[tuple[str, str, float]]:
    for run in runs:
        if run.result and not run.history.stages:
            split = "test" if run.result.protocol == "paper" else "validation"
            if drawable((scores := getattr(run.result, split)).get(key, math.nan)):
                yield run.name, split, scores[key]


def _published(key: str, runs: Sequence[WatchedRun]) -> list[ReferenceLine]:
    """The paper's figure, which compares only with a run under the paper's protocol."""
    configs = (run.config for run in runs if run.config)
    sources = {config.source for config in configs if config.training.protocol == "paper"}
    return [
        ReferenceLine(
            "TV-Diff paper" + (f", {name} (test)" if len(runs) > 1 else ""), benchmark.paper[key]
        )
        for name, benchmark in BENCHMARKS.items()
        if name in sources and key in benchmark.paper
    ]


def _loss(runs: Sequence[WatchedRun]) -> ChartData:
    terms = [(*stage, "loss") for stage in _stages(runs, lambda epoch: "loss" in epoch.losses)]
    if len(runs) == 1 and terms:
        *earlier, (label, _, last, _) = terms
        rows = [(name, epochs, "loss") for name, _, epochs, _ in earlier]
        rows.append((label if earlier else "total", last, "loss"))
        # A term that is always 0 is one that this model's loss does not have.
        used = [term for term in last[-1].losses if any(e.losses.get(term) for e in last)]
        rows += [(term, last, term) for term in used if term != "loss"]
        rows += [
            (f"{phase} {stage}" if earlier else phase, epochs, "loss")
            for (phase, stage), epochs in runs[0].history.stages.items()
            if phase != "train"
        ]
        terms = [(name, colour, epochs, term) for colour, (name, epochs, term) in enumerate(rows)]
    curves = [
        Curve(label, colour, _numbers(epochs), [e.losses.get(term, math.nan) for e in epochs])
        for label, colour, epochs, term in terms
    ]
    return ChartData(CHART_TITLES["loss"], "training", curves)


def _thermodynamic(chart: str, runs: Sequence[WatchedRun]) -> ChartData:
    def values(epochs: Epochs, name: str) -> list[float]:
        read = attrgetter(name)
        return [read(e.thermodynamics) if e.thermodynamics else math.nan for e in epochs]

    plane = chart == "plane"
    curves = [
        Curve(
            label,
            colour,
            _numbers(epochs),
            y=values(epochs, "entropy" if plane else chart),
            x=values(epochs, "energy") if plane else None,
            best_epoch=epochs[-1].best_epoch if plane else None,
        )
        for label, colour, epochs in _stages(runs, lambda e: e.thermodynamics is not None)
    ]
    x_name = "x energy · y entropy" if plane else "epoch"
    return ChartData(
        CHART_TITLES[chart], "training", curves, x_name=x_name, if_empty="Not measured"
    )


def _stages(
    runs: Sequence[WatchedRun], wanted: Callable[[EpochFinished], bool]
) -> Iterator[tuple[str, int, Epochs]]:
    """A label, a colour and the epochs: of each stage of one run, or of each run's last stage."""
    for number, run in enumerate(runs):
        stages = list(run.history.training_stages().items())
        for colour, (stage, epochs) in enumerate(stages if len(runs) == 1 else stages[-1:]):
            if not wanted(epochs[-1]):
                continue
            part = measured_part(run.config) if run.config else ""
            if len(runs) > 1:
                yield f"{run.name} {part}".rstrip(), number, epochs
            else:
                yield stage if len(stages) > 1 else part, colour, epochs


def _numbers(epochs: Epochs) -> Sequence[int]:
    unbroken = range(epochs[0].epoch, epochs[-1].epoch + 1)
    return unbroken if len(unbroken) == len(epochs) else [epoch.epoch for epoch in epochs]
