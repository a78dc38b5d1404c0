"""The tables of ``compare`` and ``reproduce``: a written report, or the jobs as they stand."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from pydantic import BaseModel

from tvdiff_pyg.experiments.jobs.tuned import Tuning
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.state.run import MAIN_METRIC, WatchedRun
from tvdiff_pyg.tui.state.tables import ResultTable, TableRow, settings_text

_AT_10 = ("recall@10", "ndcg@10")


# The parts of `experiments.reports` that are shown. That package loads SciPy and torch.
class _Figure(BaseModel):
    mean: float | None = None
    std: float | None = None
    low: float | None = None
    high: float | None = None

    def text(self, sign: str = "") -> str:
        return "" if self.mean is None else f"{self.mean:{sign}.4f}"

    def interval(self, sign: str = "") -> str:
        is_known = self.low is not None and self.high is not None
        return f"{self.low:{sign}.4f} to {self.high:{sign}.4f}" if is_known else ""


class _Row(BaseModel):
    label: str
    model: str
    settings: dict[str, Any] = {}
    runs: list[str] = []
    figures: dict[str, _Figure]
    p_value: float | None = None
    differences: dict[str, _Figure] = {}
    seed_noise_unknown: bool = False
    tuning: Tuning | None = None


class _MissingJob(BaseModel):
    run: str


class Report(BaseModel):
    """An experiment's JSON file. A backtest's is one too, whose rows are means over folds."""

    title: str
    data: str
    rows: list[_Row]
    missing: list[_MissingJob] = []
    notes: list[str] = []


def report_table(file: Path, report: Report, jobs: Sequence[WatchedRun], place: str) -> ResultTable:
    """``jobs`` are those in the report's folder, and ``place`` names that folder."""
    by_name = {job.folder.path.name: job for job in jobs}
    unmeasured = [by_name[job.run] for job in report.missing if job.run in by_name]
    rows = []
    for row in report.rows:
        own = [by_name[name] for name in row.runs if name in by_name]
        rows.append(_table_row(row, own + [job for job in unmeasured if _is_of(job, row)]))
    title = f"{report.title} on {Path(report.data).name}{place}"
    return ResultTable(str(file), title, "Model", rows, report.notes)


def jobs_table(folder: Path, jobs: Sequence[WatchedRun], place: str) -> ResultTable:
    """A row for each set of jobs that differ in their seed, from those that have finished."""
    seeds: dict[str, list[WatchedRun]] = {}
    for job in sorted(jobs, key=lambda job: job.created):
        seeds.setdefault(job.folder.path.name.rpartition("-seed")[0], []).append(job)
    rows = [_table_row(_row_so_far(stem, own), own) for stem, own in seeds.items()]
    notes = [
        "These are the jobs begun so far. Intervals and tests come with the report, at the end."
    ]
    if len({job.manifest.data.fingerprint for job in jobs if job.manifest}) > 1:
        notes.insert(0, "These runs differ in their data or their split, so they do not compare.")
    if any(job.config and job.config.training.protocol == "paper" for job in jobs):
        notes.append("Paper protocol: the epoch is chosen on the test pairs, which flatters them.")
    return ResultTable(str(folder), f"Jobs so far{place}", "Model", rows, notes)


def _row_so_far(stem: str, jobs: Sequence[WatchedRun]) -> _Row:
    config, figures = jobs[0].config, dict[str, list[float]]()
    for result in filter(None, (job.result for job in jobs)):
        for name, value in (result.test | {"train_seconds": result.learning_seconds}).items():
            figures.setdefault(name, []).append(value)
    return _Row(
        label=config.title + stem.removeprefix(config.model).replace("-", " ") if config else stem,
        model=config.model if config else stem,
        runs=[job.name for job in jobs if job.result],
        figures={
            name: _Figure(mean=fmean(values), std=stdev(values) if values[1:] else None)
            for name, values in figures.items()
        },
    )


def _is_of(job: WatchedRun, row: _Row) -> bool:
    config = job.config
    own = {"model": config.model, **config.hyperparameters} if config else {"model": None}
    return all(row.settings.get(name) == value for name, value in own.items())


def _table_row(row: _Row, jobs: Sequence[WatchedRun]) -> TableRow:
    def figure(name: str) -> _Figure:
        return row.figures.get(name, _Figure())

    main, seconds, tuning = figure(MAIN_METRIC), figure("train_seconds").mean, row.tuning
    behind = row.differences.get(MAIN_METRIC, _Figure())
    open_jobs = sorted((job for job in jobs if not job.result), key=lambda job: not job.active)
    outside = formatting.outside_metrics(row.figures)
    cells = {
        "NDCG@20": main.text(),
        "95% interval": main.interval(),
        "Now": _progress(open_jobs[0]) if open_jobs else "not run" * (main.mean is None),
        "Recall@20": figure("recall@20").text(),
        **{formatting.metric_name(name): figure(name).text() for name in outside},
        **{who.title(): figure(f"{who}_{MAIN_METRIC}").text() for who in ("returning", "new")},
        "Tuned": tuning.summary if tuning else "",
        "p": "" if row.p_value is None else _p_text(row.p_value),
        "Seeds": str(len(row.runs) or ""),
        "Train": "" if seconds is None else formatting.duration(seconds),
        **{formatting.metric_name(name): figure(name).text() for name in _AT_10},
    }
    spread = f" ± {main.std:.4f}" if main.std is not None else ""
    details = {
        "NDCG@20": main.text() + spread + ". The seed's noise is unknown" * row.seed_noise_unknown,
        "less the best": behind.interval() and f"{behind.text('+')} ({behind.interval('+')})",
        "settings": _origin(tuning) if tuning else "",
        "runs": ", ".join(job.folder.path.name for job in jobs),
        "failed": next((job.reason for job in jobs if job.reason), ""),
    }
    opens = next((job for job in jobs if job.active), jobs[0] if jobs else None)
    return TableRow(row.label + "†" * row.seed_noise_unknown, cells, main.mean, details, opens)


def _origin(tuning: Tuning) -> str:
    chosen = tuning.best_trial and f"chosen trial {tuning.best_trial} of {tuning.trials}"
    origin = chosen or tuning.file
    return f"{origin or tuning.summary}  {settings_text(tuning.settings)}".strip()


def _progress(job: WatchedRun) -> str:
    epoch = job.last_epoch
    return f"epoch {epoch.epoch}/{epoch.epochs}" if epoch and job.state == "running" else job.state


def _p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
