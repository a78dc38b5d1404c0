"""What `compare` and `reproduce` share: their options, and how a report is shown."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tvdiff_pyg.cli.console import note, out, simple_table
from tvdiff_pyg.text import plain

if TYPE_CHECKING:
    from tvdiff_pyg.experiments.backtest import Backtest
    from tvdiff_pyg.experiments.definitions import Experiment
    from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
    from tvdiff_pyg.experiments.reports.formats import Table
    from tvdiff_pyg.experiments.reports.record import Report

Seeds = Annotated[int, typer.Option(min=1, help="How many seeds each model is trained with.")]
Protocol = Annotated[
    str | None,
    typer.Option(help="validation (the default, with a refit), or paper: choose on test pairs."),
]
Epochs = Annotated[int | None, typer.Option(help="The most epochs that a model trains.")]
Budget = Annotated[
    float | None,
    typer.Option(min=0, metavar="MINUTES", help="Stop after this long. A rerun continues."),
]
Jobs = Annotated[
    int, typer.Option(min=1, help="Runs at once. Above 1, times are labelled as shared.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="By default a folder under experiments/.")
]
Configs = Annotated[
    list[Path] | None,
    typer.Option("--config", metavar="FILE.toml", help="One model's settings, from tune. Repeats."),
]
ModelAssignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="[MODEL.]NAME=VALUE",
        help="A setting, for one model or for all that have it. Repeats.",
    ),
]
Also = Annotated[
    str | None,
    typer.Option(
        metavar="A,B",
        help="Show also: coverage, novelty, long-tail, activity, popularity, cpu, or all.",
    ),
]
KeepWeights = Annotated[
    bool,
    typer.Option(
        "--keep-weights/--drop-weights", help="Whether a run keeps its weights once measured."
    ),
]


def run_and_show(
    experiments: Sequence["Experiment"], request: "ExperimentRequest", show: bool
) -> list["Report"]:
    """Run the experiments, and with ``show`` print their tables."""
    from tvdiff_pyg.experiments.jobs.pool import start_forkserver

    request.check([row for experiment in experiments for row in experiment.rows])
    if request.budget != 0:
        start_forkserver()

    from tvdiff_pyg.experiments.reports.tables import make_tables
    from tvdiff_pyg.experiments.runner import run_experiments

    reports = run_experiments(experiments, request, note)
    for experiment, report in zip(experiments, reports, strict=True):
        if show:
            _show(report, make_tables(report, experiment, brief=True))
    return reports


def backtest_and_show(
    experiment: "Experiment", request: "ExperimentRequest", folds: int, show: bool
) -> "Backtest":
    """Run the experiment on each fold, and with ``show`` print the tables of them all."""
    from tvdiff_pyg.experiments.backtest import fold_requests, run_backtest
    from tvdiff_pyg.experiments.jobs.pool import start_forkserver

    for fold in fold_requests(request, folds):
        fold.check(experiment.rows)
    if request.budget != 0:
        start_forkserver()
    backtest = run_backtest(experiment, request, folds, note)
    if show:
        _show(backtest, backtest.tables())
    return backtest


def exit_if_any_failed(reports: Sequence["Report"]) -> None:
    if any(job.state == "failed" for report in reports for job in report.missing):
        raise typer.Exit(1)


def _show(report: "Report | Backtest", tables: Sequence["Table"]) -> None:
    out.print(f"\n{report.title} on {plain(report.data)}\n", style="bold", soft_wrap=True)
    for headings, rows, words, best in tables:
        if words == len(headings):
            for claim, verdict, evidence in rows:
                out.print(f"{claim}: {verdict}\n    {evidence}", soft_wrap=True)
            out.print()
            continue
        # A folded number misleads, so what does not fit goes into a further table.
        for shown in _fitting(headings, rows):
            table = simple_table(headings[0], numeric=tuple(headings[n] for n in shown))
            for row in rows:
                cells = (plain(row[n]) for n in (0, *shown))
                table.add_row(*cells, style="bold" if row[0] == best else None)
            out.print(table)
            out.print()
    for line in report.notes:
        out.print(plain(line), soft_wrap=True)


def _fitting(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[list[int]]:
    """The numbers of the columns after the first, in groups that fit the screen beside it."""
    widths = [max(map(len, column)) + 3 for column in zip(headings, *rows, strict=True)]
    groups: list[list[int]] = []
    for n in range(1, len(widths)):
        if not groups or sum(widths[shown] for shown in (0, *groups[-1], n)) > out.width + 3:
            groups.append([])
        groups[-1].append(n)
    return groups
