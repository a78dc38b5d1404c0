"""Runs experiments: splits the data once, trains the unfinished jobs, and writes the reports."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.evaluation.metrics import sample_users, users_with_pairs
from tvdiff_pyg.evaluation.thermodynamics import THERMODYNAMICS_USERS
from tvdiff_pyg.experiments.definitions import ON_REQUEST, Experiment
from tvdiff_pyg.experiments.jobs.job import Job
from tvdiff_pyg.experiments.jobs.pool import Log, run_jobs
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.experiments.jobs.tuned import Tuning
from tvdiff_pyg.experiments.jobs.worker import SplitArrays
from tvdiff_pyg.experiments.reports.record import Report
from tvdiff_pyg.experiments.reports.report import Layout, make_report
from tvdiff_pyg.experiments.reports.tables import write_tables
from tvdiff_pyg.experiments.statistics.activity import activity_groups, activity_members
from tvdiff_pyg.experiments.statistics.graph_entropy import row_entropies
from tvdiff_pyg.experiments.statistics.measurements import Measurements, read_measurements
from tvdiff_pyg.hardware import resolve_device
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.text import counted
from tvdiff_pyg.training.plan import Plan, make_plan


class Outcome(NamedTuple):
    """A report, the measurements behind it by label, and the ids of the users that they cover."""

    report: Report
    measured: dict[str, Measurements]
    test_users: list[str]


def run_experiments(
    experiments: Sequence[Experiment], request: ExperimentRequest, log: Log
) -> list[Report]:
    """Run what has not been run, and write each experiment's tables and plots."""
    return [outcome.report for outcome in measure_experiments(experiments, request, log)]


def measure_experiments(
    experiments: Sequence[Experiment], request: ExperimentRequest, log: Log
) -> Iterator[Outcome]:
    """:func:`run_experiments`, with the measurements of each."""
    deadline = None if request.budget is None else time.monotonic() + 60 * request.budget
    rows = [row for each in experiments for row in each.rows]
    plan = _split(request.check(rows))
    request = replace(request, settings={**request.settings, "split": plan.config.data.split})
    request.check(rows)
    for note in plan.notes:
        log(note)
    layouts = [_lay_out(each, request, plan, deadline, log) for each in experiments]
    pending = _pending(layouts, plan, request.folder, log)
    request.folder.mkdir(parents=True, exist_ok=True)
    if request.budget != 0:
        for device in {job.config.training.device for job in pending}:
            resolve_device(device)
    failures = run_jobs(pending, SplitArrays.of(plan), request, deadline, log)
    for layout in layouts:
        yield _report(layout, plan, failures, log)


def _split(shared: RunConfig) -> Plan:
    values = shared.data.model_dump(exclude_unset=True) | {"protocol": shared.training.protocol}
    plan = make_plan(shared.source, values | {"device": "cpu", "deploy": False})
    if plan.data.test.nnz == 0:
        raise DataError(
            f"An experiment needs test pairs. Give {option('split', 'random')}, "
            f"or a file of them as {option('test')}."
        )
    return plan


def _lay_out(
    experiment: Experiment, request: ExperimentRequest, plan: Plan, deadline: float | None, log: Log
) -> Layout:
    """Settle each row's label, its settings and its jobs."""
    size = plan.data.size
    experiment = experiment.titled([request.config(row, size).title for row in experiment.rows])
    experiment = experiment.showing("users" if plan.config.data.split == "time" else None)
    searches: dict[str, Tuning] = {}
    if request.trials:
        from tvdiff_pyg.experiments.tuning import tune_rows  # Needs Optuna.

        searches = tune_rows(experiment.rows, request, plan, deadline or math.inf, log)
    tunings = {row.label: request.tuning(row, searches.get(row.label)) for row in experiment.rows}
    jobs = {row.label: request.jobs(row, size, tunings[row.label]) for row in experiment.rows}
    return Layout(experiment, jobs, tunings)


def _pending(layouts: Sequence[Layout], plan: Plan, folder: Path, log: Log) -> list[Job]:
    """The unfinished jobs, with all first seeds first, so that a short budget fills the table."""
    rows = [
        seeds
        for layout in layouts
        for label, seeds in layout.jobs.items()
        if layout.tunings[label].is_settled
    ]
    ordered = sorted(((n, job) for row in rows for n, job in enumerate(row)), key=lambda t: t[0])
    jobs = list({job.name: job for _, job in ordered}.values())
    fingerprint = plan.data.summary(plan.dropped).fingerprint
    for job in jobs:
        job.require_reusable(fingerprint)
    pending = [job for job in jobs if not job.is_measured]
    log(f"{len(pending)} of {counted(len(jobs), 'job')} to run in {folder}")
    return pending


def _report(layout: Layout, plan: Plan, failures: Mapping[str, str], log: Log) -> Outcome:
    experiment, graph = layout.experiment, plan.data.known
    tested = users_with_pairs(plan.data.test)
    lengths = graph.layout.host_degree[tested].numpy()
    by_activity = ON_REQUEST["activity"][0] in experiment.also
    members = activity_members(lengths) if by_activity else {}
    members |= {"new": lengths == 0, "returning": lengths > 0}
    measured = {
        label: read_measurements(done, experiment.also, members)
        for label, seeds in layout.jobs.items()
        if (done := [job for job in seeds if job.is_measured])
    }
    users = sample_users(graph, THERMODYNAMICS_USERS, plan.config.data.split_seed)
    graph_entropy = row_entropies(graph, users) if experiment.graph_entropy else {}
    groups = activity_groups(lengths) if by_activity else {}
    report = make_report(layout, measured, graph_entropy, groups, failures)

    written = write_tables(report, experiment)
    if find_spec("matplotlib") is None:
        log("No plots were drawn, since matplotlib is not installed.")
    elif measured:
        from tvdiff_pyg.experiments.plots.report import plot_report

        written += plot_report(report, experiment, measured)
    log(f"Wrote {', '.join(path.name for path in written)} in {report.out}")
    return Outcome(report, measured, [plan.data.ids.users[user] for user in tested.tolist()])
