"""Runs experiments: splits the data once, trains the unfinished jobs, and writes the reports."""

import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.evaluation.metrics import sample_users
from tvdiff_pyg.evaluation.thermodynamics import THERMODYNAMICS_USERS
from tvdiff_pyg.experiments.definitions import Experiment
from tvdiff_pyg.experiments.jobs.job import Job
from tvdiff_pyg.experiments.jobs.pool import Log, run_jobs
from tvdiff_pyg.experiments.jobs.request import ExperimentRequest
from tvdiff_pyg.experiments.jobs.worker import SplitArrays
from tvdiff_pyg.experiments.reports.report import Report, make_report
from tvdiff_pyg.experiments.reports.tables import write_tables
from tvdiff_pyg.experiments.statistics.graph_entropy import row_entropies
from tvdiff_pyg.experiments.statistics.measurements import read_measurements
from tvdiff_pyg.hardware import resolve_device
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.training.plan import Plan, make_plan


def run_experiments(
    experiments: Sequence[Experiment], request: ExperimentRequest, log: Log
) -> list[Report]:
    """Run what has not been run, and write each experiment's tables and plots."""
    deadline = None if request.budget is None else time.monotonic() + 60 * request.budget
    plan = _split(request.check([row for each in experiments for row in each.rows]))
    for note in plan.notes:
        log(note)
    size = plan.data.size
    experiments = [
        each.titled([request.jobs(row, size)[0].config.title for row in each.rows])
        for each in experiments
    ]
    tables = [{row.label: request.jobs(row, size) for row in each.rows} for each in experiments]
    pending = _pending([seeds for table in tables for seeds in table.values()], plan, log)
    request.folder.mkdir(parents=True, exist_ok=True)
    if request.budget != 0:
        for device in {job.config.training.device for job in pending}:
            resolve_device(device)
    failures = run_jobs(pending, SplitArrays.of(plan), request, deadline, log)

    reports = []
    for experiment, jobs in zip(experiments, tables, strict=True):
        done = {label: [job for job in seeds if job.is_measured] for label, seeds in jobs.items()}
        measured = {label: read_measurements(seeds) for label, seeds in done.items() if seeds}
        graph = plan.data.known
        users = sample_users(graph, THERMODYNAMICS_USERS, plan.config.data.split_seed)
        graph_entropy = row_entropies(graph, users) if experiment.graph_entropy else {}
        report = make_report(experiment, jobs, measured, graph_entropy, failures)
        written: list[Path] = write_tables(report, experiment.columns)
        if find_spec("matplotlib") is None:
            log("No plots were drawn, since matplotlib is not installed.")
        elif measured:
            from tvdiff_pyg.experiments.plots.report import plot_report

            written += plot_report(report, experiment, measured)
        log(f"Wrote {', '.join(path.name for path in written)} in {request.folder}")
        reports.append(report)
    return reports


def _split(shared: RunConfig) -> Plan:
    values = shared.data.model_dump() | {"protocol": shared.training.protocol, "device": "cpu"}
    plan = make_plan(shared.source, values)
    if plan.data.test.nnz == 0:
        raise DataError(
            f"An experiment needs test pairs. Give {option('split', 'random')}, "
            f"or a file of them as {option('test')}."
        )
    return plan


def _pending(rows: Sequence[Sequence[Job]], plan: Plan, log: Log) -> list[Job]:
    """The unfinished jobs, with all first seeds first, so that a short budget fills the table."""
    ordered = sorted(((n, job) for row in rows for n, job in enumerate(row)), key=lambda t: t[0])
    jobs = list({job.name: job for _, job in ordered}.values())
    fingerprint = plan.data.summary(plan.dropped).fingerprint
    for job in jobs:
        job.require_reusable(fingerprint)
    pending = [job for job in jobs if not job.is_measured]
    log(f"{len(pending)} of {len(jobs)} jobs to run in {jobs[0].path.parent}")
    return pending
