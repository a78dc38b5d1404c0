"""A rolling backtest: one comparison for each of the last windows of time, and their mean."""

import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.experiments.definitions import ACCURACY, Experiment
from tvdiff_pyg.experiments.jobs.pool import Log
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.experiments.reports.report import Report
from tvdiff_pyg.experiments.reports.tables import HEADINGS, Table, as_csv, write_formats
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.events import Record
from tvdiff_pyg.settings import DataSettings

_MOST_TESTED = 0.6
"""The share of the pairs that all windows together take, unless a window's share is given."""
_SHOWN = ("ndcg@20", "recall@20")


class FoldMean(Record):
    """A figure in each fold, from the latest back. There is a mean once every fold has one."""

    mean: float | None
    std: float | None
    values: list[float | None]


class BacktestRow(Record):
    """One model under one set of settings."""

    label: str
    model: str
    figures: dict[str, FoldMean]


class Backtest(Record):
    """What ``compare --folds N --json`` prints."""

    title: str
    data: str
    out: str
    best: str | None
    rows: list[BacktestRow]
    folds: list[Report]
    """Each fold's own comparison, from the latest back."""
    notes: list[str]

    def tables(self) -> list[Table]:
        folds = [f"Fold {number}" for number in range(1, len(self.folds) + 1)]
        tables = []
        for name in _SHOWN:
            rows = [
                [row.label, *map(_cell, (row.figures[name].mean, *row.figures[name].values))]
                for row in self.rows
            ]
            tables.append(Table([HEADINGS[name], "Mean", *folds], rows, best=self.best))
        return tables


def fold_requests(request: ExperimentRequest, folds: int) -> list[ExperimentRequest]:
    """A request for each window, from the latest back, each with a folder of its own."""
    for name in ("fold", "test_from", "test"):
        if request.settings.get(name) is not None:
            raise SettingsError(f"{option('folds')} makes its own cuts: leave out {option(name)}.")
    if (split := request.settings.get("split", "time")) != "time":
        raise SettingsError(
            f"{option('folds')} splits by time: leave out {option('split', split)}."
        )
    share = min(DataSettings().test_share, round(_MOST_TESTED / folds, 6))
    return [
        replace(
            request,
            settings={"test_share": share, **request.settings, "fold": fold},
            out=request.folder / f"fold-{fold}",
        )
        for fold in range(1, folds + 1)
    ]


def run_backtest(
    experiment: Experiment, request: ExperimentRequest, folds: int, log: Log
) -> Backtest:
    """Run what has not been run, within one budget for all folds, and write the tables."""
    from tvdiff_pyg.experiments.runner import run_experiments  # Loads torch, unlike the rest.

    start, reports = time.monotonic(), []
    for number, fold in enumerate(fold_requests(request, folds), 1):
        log(f"Fold {number} of {folds}")
        if request.budget is not None:
            fold = replace(fold, budget=max(0, request.budget - (time.monotonic() - start) / 60))
        reports += run_experiments([experiment], fold, log)
    backtest = summarize_folds(reports, request.folder)
    written = write_formats(
        request.folder / "backtest",
        f"{backtest.title} on {backtest.data}",
        backtest.tables(),
        backtest.notes,
        {"csv": _csv(backtest), "json": backtest.model_dump_json(indent=2)},
    )
    log(f"Wrote {', '.join(path.name for path in written)} in {request.folder}")
    return backtest


def summarize_folds(reports: list[Report], out: Path) -> Backtest:
    rows = []
    for same in zip(*(report.rows for report in reports), strict=True):
        figures = {
            name: _over_folds([row.figures[name].mean if row.figures else None for row in same])
            for name in ACCURACY
        }
        rows.append(BacktestRow(label=same[0].label, model=same[0].model, figures=figures))
    means = {row.label: mean for row in rows if (mean := row.figures[_SHOWN[0]].mean) is not None}
    notes = [
        "Fold 1 is the latest window. Each fold is trained afresh on the rows before its window, "
        "and weighs the same in the mean. Its own folder has its costs and its paired tests."
    ]
    for number, report in enumerate(reports, 1):
        notes += [
            f"Fold {number}, {job.state}: {job.run}. {job.reason or ''}".strip()
            for job in report.missing
        ]
    return Backtest(
        title="Rolling backtest",
        data=reports[0].data,
        out=str(out),
        best=max(means, key=means.__getitem__, default=None),
        rows=rows,
        folds=reports,
        notes=notes,
    )


def _over_folds(values: list[float | None]) -> FoldMean:
    measured = [value for value in values if value is not None]
    if len(measured) < len(values):
        return FoldMean(mean=None, std=None, values=values)
    std = stdev(measured) if len(measured) > 1 else None
    return FoldMean(mean=fmean(measured), std=std, values=values)


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def _csv(backtest: Backtest) -> str:
    records = []
    for row in backtest.rows:
        record: dict[str, object] = {"label": row.label, "model": row.model}
        for name, figure in row.figures.items():
            record |= {name: figure.mean, f"{name}_std": figure.std}
            record |= {f"{name}_fold_{n}": value for n, value in enumerate(figure.values, 1)}
        records.append(record)
    return as_csv(records)
