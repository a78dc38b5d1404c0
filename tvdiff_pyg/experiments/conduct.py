"""Filling experiments' tables: one split, the jobs that are still to do, then the reports."""

import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from tvdiff_pyg.errors import DataError
from tvdiff_pyg.evaluation.metrics import sample_users
from tvdiff_pyg.evaluation.thermodynamics import THERMODYNAMICS_USERS
from tvdiff_pyg.experiments.design import Experiment
from tvdiff_pyg.experiments.jobs import Job
from tvdiff_pyg.experiments.measurements import read_measurements
from tvdiff_pyg.experiments.processes import Tell, run_jobs
from tvdiff_pyg.experiments.report import Report, make_report
from tvdiff_pyg.experiments.request import Request
from tvdiff_pyg.experiments.tables import write_tables
from tvdiff_pyg.experiments.walks import row_entropies
from tvdiff_pyg.experiments.worker import Parcel
from tvdiff_pyg.hardware import resolve_device
from tvdiff_pyg.settings import DataSize, RunConfig
from tvdiff_pyg.training.plan import Plan, make_plan


def conduct(experiments: Sequence[Experiment], request: Request, tell: Tell) -> list[Report]:
    """Run what has not been run, and write each experiment's tables and plots."""
    deadline = None if request.budget is None else time.monotonic() + 60 * request.budget
    plan = _split(request.check([row for each in experiments for row in each.rows]))
    for note in plan.notes:
        tell(note)
    size = DataSize(*plan.data.known.shape, plan.data.known.nnz)
    tables = [{row.label: request.jobs(row, size) for row in each.rows} for each in experiments]
    pending = _pending([seeds for table in tables for seeds in table.values()], plan, tell)
    request.folder.mkdir(parents=True, exist_ok=True)
    if request.budget != 0:
        for device in {job.config.training.device for job in pending}:
            resolve_device(device)
    failures = run_jobs(pending, Parcel.of(plan), request, deadline, tell)

    reports = []
    for experiment, jobs in zip(experiments, tables, strict=True):
        done = {label: [job for job in seeds if job.is_measured] for label, seeds in jobs.items()}
        measured = {label: read_measurements(seeds) for label, seeds in done.items() if seeds}
        graph = plan.data.known
        users = sample_users(graph, THERMODYNAMICS_USERS, plan.config.data.split_seed)
        walks = row_entropies(graph, users) if experiment.walks else {}
        report = make_report(experiment, jobs, measured, walks, failures)
        written: list[Path] = write_tables(report, experiment.columns)
        if find_spec("matplotlib") is None:
            tell("No plots were drawn, since matplotlib is not installed.")
        elif measured:
            from tvdiff_pyg.experiments.report_plots import plot_report

            written += plot_report(report, experiment, measured)
        tell(f"Wrote {', '.join(path.name for path in written)} in {request.folder}")
        reports.append(report)
    return reports


def _split(shared: RunConfig) -> Plan:
    values = shared.data.model_dump() | {"protocol": shared.training.protocol, "device": "cpu"}
    plan = make_plan(shared.source, values)
    if plan.data.test.nnz == 0:
        raise DataError("An experiment needs test pairs. Give a --split or a --test file.")
    return plan


def _pending(rows: Sequence[Sequence[Job]], plan: Plan, tell: Tell) -> list[Job]:
    """Every row's first seed comes before any second, so a short budget gives a whole table."""
    turns = sorted(((n, job) for row in rows for n, job in enumerate(row)), key=lambda t: t[0])
    jobs = list({job.name: job for _, job in turns}.values())
    fingerprint = plan.data.summary(plan.dropped).fingerprint
    for job in jobs:
        job.require_reusable(fingerprint)
    pending = [job for job in jobs if not job.is_measured]
    tell(f"{len(pending)} of {len(jobs)} jobs to run in {jobs[0].path.parent}")
    return pending
