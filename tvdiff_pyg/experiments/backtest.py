"""A rolling backtest: one comparison for each of the last windows of time, and their mean."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.experiments.definitions import ACCURACY, Experiment
from tvdiff_pyg.experiments.jobs.pool import Log
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.experiments.jobs.tuned import Tuning
from tvdiff_pyg.experiments.reports.formats import Table, as_csv, write_formats
from tvdiff_pyg.experiments.reports.notes import definitions, significance_notes, tuning_legend
from tvdiff_pyg.experiments.reports.record import Report, Row
from tvdiff_pyg.experiments.reports.tables import (
    estimate_cell,
    heading,
    interval_cell,
    interval_fields,
    number_cell,
    p_cells,
    table_of,
)
from tvdiff_pyg.experiments.statistics.differences import (
    TESTED,
    Difference,
    Pair,
    Ranking,
    rank_rows,
)
from tvdiff_pyg.experiments.statistics.measurements import Measurements, mean_of_folds
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.events import Record
from tvdiff_pyg.settings import DataSettings

if TYPE_CHECKING:
    from tvdiff_pyg.experiments.runner import Outcome

_MOST_TESTED = 0.6
"""The share of the pairs that all windows together take, unless a window's share is given."""
_SHOWN = ("ndcg@20", "recall@20")


class FoldMean(Record):
    """A figure in each fold, from the latest back. There is a mean once every fold has one."""

    mean: float | None
    std: float | None
    values: list[float | None]
    low: float | None
    high: float | None
    """The mean's 95% interval over users and seeds."""


class BacktestRow(Record):
    """One model under one set of settings."""

    label: str
    model: str
    figures: dict[str, FoldMean]
    p_value: float | None
    differences: dict[str, Difference]
    seed_noise_unknown: bool
    tuning: list[Tuning]
    """In each fold."""


class Backtest(Record):
    """What ``compare --folds N --json`` prints."""

    title: str
    data: str
    out: str
    best: str | None
    rows: list[BacktestRow]
    pairs: list[Pair]
    folds: list[Report]
    """Each fold's own comparison, from the latest back."""
    notes: list[str]

    def tables(self) -> list[Table]:
        """A table of the folds for each figure, and one of the tests."""
        rows, tables = self.rows, []
        for name in (*_SHOWN, *(name for name in rows[0].figures if name not in ACCURACY)):
            figures = [row.figures[name] for row in rows]
            cells = {"Mean": [number_cell(name, figure.mean) for figure in figures]}
            for fold in range(len(self.folds)):
                cells[f"Fold {fold + 1}"] = [number_cell(name, f.values[fold]) for f in figures]
            cells["95% interval"] = [interval_cell(name, figure) for figure in figures]
            cells["Less the best"] = [estimate_cell(name, r.differences.get(name)) for r in rows]
            tables.append(table_of(heading(name), rows, cells, self.best))
        one_seed = [row.seed_noise_unknown for row in rows]
        of_best = any(row.seed_noise_unknown for row in rows if row.label == self.best)
        cells = {
            "Tuning": [", ".join(dict.fromkeys(t.summary for t in row.tuning)) for row in rows],
            "p": p_cells([row.p_value for row in rows], one_seed, of_best),
        }
        tables.append(table_of("", rows, cells, self.best))
        return [table for table in tables if table.headings[1:]]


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
    from tvdiff_pyg.experiments.runner import measure_experiments  # Loads torch.

    start, experiment = time.monotonic(), experiment.showing("users")
    outcomes: list[Outcome] = []
    for number, fold in enumerate(fold_requests(request, folds), 1):
        log(f"Fold {number} of {folds}")
        if request.budget is not None:
            fold = replace(fold, budget=max(0, request.budget - (time.monotonic() - start) / 60))
        outcomes.extend(measure_experiments([experiment], fold, log))
    backtest = summarize_folds(outcomes, experiment.also, request.folder)
    written = write_formats(
        request.folder / "backtest",
        f"{backtest.title} on {backtest.data}",
        backtest.tables(),
        backtest.notes,
        {"csv": _csv(backtest), "json": backtest.model_dump_json(indent=2)},
    )
    log(f"Wrote {', '.join(path.name for path in written)} in {request.folder}")
    return backtest


def summarize_folds(outcomes: Sequence["Outcome"], also: Sequence[str], out: Path) -> Backtest:
    reports, names = [outcome.report for outcome in outcomes], (*ACCURACY, *also)
    ranking = rank_rows(_whole_rows(outcomes, names))
    folds = zip(*(report.rows for report in reports), strict=True)
    rows = [_row(same, names, ranking) for same in folds]
    means = {row.label: mean for row in rows if (mean := row.figures[TESTED].mean) is not None}
    notes = [
        "Fold 1 is the latest window. Each fold is trained afresh on the rows before its window, "
        "and weighs the same in the mean. Its own folder has its costs and its own tests."
    ]
    if ranking.best:
        one_seed = [row.label for row in rows if row.seed_noise_unknown]
        notes += significance_notes(ranking.best if ranking.pairs else None, one_seed)
        notes.append("They are about these windows. Another window may differ as the folds do.")
    elif means:
        notes.append("There are no intervals until a row has equally many seeds in every fold.")
    notes += [tuning_legend(reports[0].rows), *definitions(also)]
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
        pairs=ranking.pairs,
        folds=reports,
        notes=notes,
    )


def _whole_rows(outcomes: Sequence["Outcome"], names: Sequence[str]) -> dict[str, Measurements]:
    """The rows that every fold has measured. There are none while any lacks seeds in some fold."""
    rows = {}
    for label in outcomes[0].measured:
        folds = [outcome.measured[label] for outcome in outcomes if label in outcome.measured]
        if len(folds) == len(outcomes):
            if len({len(fold.by_seed[TESTED]) for fold in folds}) > 1:
                return {}
            rows[label] = mean_of_folds(folds, [outcome.test_users for outcome in outcomes], names)
    return rows


def _row(folds: Sequence[Row], names: Sequence[str], ranking: Ranking) -> BacktestRow:
    label = folds[0].label
    whole = ranking.rows.get(label, Measurements({}))
    return BacktestRow(
        label=label,
        model=folds[0].model,
        figures={name: _over_folds(folds, name, whole) for name in names},
        p_value=ranking.p_value(label),
        differences=ranking.differences(label),
        seed_noise_unknown=any(fold.seed_noise_unknown for fold in folds),
        tuning=[fold.tuning for fold in folds],
    )


def _over_folds(folds: Sequence[Row], name: str, whole: Measurements) -> FoldMean:
    values = [fold.figures[name].mean if name in fold.figures else None for fold in folds]
    measured = [value for value in values if value is not None]
    if len(measured) < len(values):
        return FoldMean(mean=None, std=None, values=values, low=None, high=None)
    std, (low, high) = stdev(measured) if len(measured) > 1 else None, whole.interval(name)
    return FoldMean(mean=fmean(measured), std=std, values=values, low=low, high=high)


def _csv(backtest: Backtest) -> str:
    records = []
    for row in backtest.rows:
        record: dict[str, object] = {"label": row.label, "model": row.model}
        for name, figure in row.figures.items():
            record |= {name: figure.mean, f"{name}_std": figure.std}
            record |= {f"{name}_fold_{n}": value for n, value in enumerate(figure.values, 1)}
        record |= {"p_value": row.p_value, "seed_noise_unknown": row.seed_noise_unknown}
        record |= {"highest": row.label == backtest.best, "tuning": row.tuning[0].method}
        record["tuning_trials"] = min(tuning.trials for tuning in row.tuning)
        records.append(record | interval_fields(row.figures, row.differences))
    return as_csv(records)
