"""An experiment's results as one record, from which every table and plot is made."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any, Literal

from tvdiff_pyg.experiments.definitions import Experiment, Variant
from tvdiff_pyg.experiments.jobs.job import Job, PerUser, result_settings
from tvdiff_pyg.experiments.statistics.claims import ClaimResult, evaluate_claims
from tvdiff_pyg.experiments.statistics.measurements import Measurements
from tvdiff_pyg.experiments.statistics.significance import SIGNIFICANCE_LEVEL, compare_with_best
from tvdiff_pyg.runs import Started
from tvdiff_pyg.runs.events import Record
from tvdiff_pyg.settings import model_info

_PROTOCOLS = {
    "validation": "Validation protocol: the epoch is chosen on held-back training pairs, the model "
    "is refitted with them, and the test pairs choose nothing. Training time covers all fitting.",
    "paper": "Paper protocol: the epoch is chosen on the test pairs, which flatters the figures.",
}


class SeedMean(Record):
    """A mean over seeds, with their sample standard deviation if there are several."""

    mean: float
    std: float | None
    values: list[float]


class Row(Record):
    """One model under one set of settings."""

    label: str
    model: str
    preset: str
    settings: dict[str, Any]
    runs: list[str]
    """The folders of the seeds that have been measured."""
    figures: dict[str, SeedMean]
    paper: dict[str, float]
    p_value: float | None
    """The p-value of a paired test of NDCG@20 against the best row, Holm-corrected."""


class MissingJob(Record):
    """A job that has no figures."""

    run: str
    state: Literal["failed", "unfinished", "not run"]
    reason: str | None = None


class Report(Record):
    """What ``--json`` prints."""

    name: str
    title: str
    data: str
    protocol: str
    out: str
    best: str | None
    rows: list[Row]
    row_entropy: dict[str, float]
    claims: list[ClaimResult]
    missing: list[MissingJob]
    devices: list[str]
    shared_times: bool
    """Whether any job was timed while others ran."""
    notes: list[str]


def make_report(
    experiment: Experiment,
    jobs: Mapping[str, Sequence[Job]],
    measured: Mapping[str, Measurements],
    graph_entropy: PerUser,
    failures: Mapping[str, str],
) -> Report:
    """Assemble the report. ``jobs`` and ``measured`` are keyed by the rows' labels."""
    every = list({job.name: job for seeds in jobs.values() for job in seeds}.values())
    done, config = [job for job in every if job.is_measured], every[0].config
    accuracy = {label: row.per_user["ndcg@20"] for label, row in measured.items()}
    best, p_values = compare_with_best(accuracy) if accuracy else (None, {})
    graph_rows = {
        label: Measurements({"entropy": values}) for label, values in graph_entropy.items()
    }
    events = (event for job in done for event in job.folder.log.read())
    report = Report(
        name=experiment.name,
        title=experiment.title,
        data=config.source,
        protocol=config.training.protocol,
        out=str(every[0].path.parent),
        best=best,
        rows=[
            _row(row, jobs[row.label], measured.get(row.label), p_values.get(row.label))
            for row in experiment.rows
        ],
        row_entropy={label: float(values.mean()) for label, values in graph_entropy.items()},
        claims=evaluate_claims(experiment.claims, {**measured, **graph_rows}),
        missing=[_missing(job, failures) for job in every if not job.is_measured],
        devices=sorted({event.device for event in events if isinstance(event, Started)}),
        shared_times=any(job.shared_marker.exists() for job in done),
        notes=[],
    )
    return report.model_copy(update={"notes": [*_notes(report, jobs), *experiment.notes]})


def _row(variant: Variant, jobs: Sequence[Job], found: Measurements | None, p: float | None) -> Row:
    config = jobs[0].config
    return Row(
        label=variant.label,
        model=variant.model,
        preset=config.preset,
        settings=result_settings(config),
        runs=[job.name for job in jobs if job.is_measured],
        figures={
            name: SeedMean(mean=fmean(seeds), std=stdev(seeds) if seeds[1:] else None, values=seeds)
            for name, seeds in (found.figures if found else {}).items()
        },
        paper=variant.paper.get(config.source, {}),
        p_value=p,
    )


def _missing(job: Job, failures: Mapping[str, str]) -> MissingJob:
    started = job.folder.exists()
    if reason := failures.get(job.name) or (job.folder.status().reason if started else None):
        return MissingJob(run=job.name, state="failed", reason=reason)
    return MissingJob(run=job.name, state="unfinished" if started else "not run")


def _notes(report: Report, jobs: Mapping[str, Sequence[Job]]) -> Iterator[str]:
    yield _PROTOCOLS[report.protocol]
    configs = [seeds[0].config for seeds in jobs.values()]
    if on_paper := sorted({config.title for config in configs if config.preset == "paper"}):
        yield f"With the paper preset: {', '.join(on_paper)}."
    yield from _preset_notes(report)
    if any(len(row.runs) > 1 for row in report.rows):
        yield "± is the standard deviation over seeds. A closed-form model is run once."
    if any(row.p_value is not None for row in report.rows):
        yield (
            f"p: a paired t-test over users of NDCG@20 against the best row ({report.best}), with "
            "Holm's correction. It allows for the choice of users, not for that of seeds."
        )
    if report.claims:
        yield (
            "A comparison in a claim is unclear unless its corrected p is below "
            f"{SIGNIFICANCE_LEVEL}."
        )
    if any(row.paper for row in report.rows):
        yield "The paper chose its epochs on the test pairs. Its @10 figures are second-hand."
    if capped := [label for label, seeds in jobs.items() if any(map(_hit_the_cap, seeds))]:
        yield f"Stopped by the cap on epochs, and so perhaps undertrained: {'; '.join(capped)}."
    if report.devices:
        shared = " Times are shared: several jobs ran at once." if report.shared_times else ""
        yield f"Run on {' and '.join(report.devices)}.{shared}"
    for job in report.missing:
        if job.state == "failed":
            yield f"Failed: {job.run}. {job.reason}"
    for state in ("unfinished", "not run"):
        if names := [job.run for job in report.missing if job.state == state]:
            yield f"{state.capitalize()}: {', '.join(names)}."


def _preset_notes(report: Report) -> Iterator[str]:
    """Say which rows are not their paper's model, since a label such as "View I" does not."""
    for model, preset in dict.fromkeys((row.model, row.preset) for row in report.rows):
        info = model_info(model)
        if (title := info.title_for(preset)) == info.title:
            continue
        note = f"{title} is the {preset} preset of {model}, and not the paper's model {info.title}."
        labels = [row.label for row in report.rows if (row.model, row.preset) == (model, preset)]
        if untitled := [label for label in labels if title not in label]:
            note += f" These rows use that preset: {'; '.join(untitled)}."
        if report.claims or any(row.paper for row in report.rows):
            note += f" The paper's figures and claims are about {info.title}."
        yield note


def _hit_the_cap(job: Job) -> bool:
    result = job.folder.result()
    return result is not None and result.best_epoch is not None and not result.stopped_early
