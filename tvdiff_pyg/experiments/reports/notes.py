"""The notes under a table: how its figures were made, and what they cannot show."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from tvdiff_pyg.experiments.definitions import ON_REQUEST
from tvdiff_pyg.experiments.jobs.job import Job
from tvdiff_pyg.experiments.jobs.tuned import format_settings
from tvdiff_pyg.experiments.reports.record import Report, Row
from tvdiff_pyg.experiments.statistics.significance import SIGNIFICANCE_LEVEL
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import model_info
from tvdiff_pyg.settings.plugins import OUTSIDE_METRICS
from tvdiff_pyg.text import counted

_PROTOCOLS = {
    "validation": "Validation protocol: the epoch is chosen on held-back training pairs, the model "
    "is refitted with them, and the test pairs choose nothing. Training time covers all fitting.",
    "paper": "Paper protocol: the epoch is chosen on the test pairs, which flatters the figures.",
}
_TUNINGS = {
    "search": "a search has the same number of trials on validation pairs for every row, of which "
    "the first is the preset",
    "file": '"file" is a settings file, whose search may have had any number of trials',
    "given": '"given" is the preset with settings that were given, and no search',
    "preset": '"preset" is the preset, with no search',
}
_DEFINITIONS = {
    "coverage@20": "Coverage is the share of the catalogue that is in any list.",
    "novelty@20": "Novelty is the mean of -log2 of the share of users who have a listed item.",
    "long_tail@20": "The long tail is all but the most popular fifth of the items.",
    "head_recall@20": "Head and tail recall count the wanted items in the most popular fifth, and "
    "those outside it.",
    "new_ndcg@20": "A new user has no earlier pair. A model that cannot score one lists the most "
    "popular items.",
    "cpu_seconds": "CPU time is that of one seed's whole job, with its measuring, on all threads.",
}


def report_notes(
    report: Report, jobs: Mapping[str, Sequence[Job]], also: Collection[str]
) -> Iterator[str]:
    yield _PROTOCOLS[report.protocol]
    configs = [seeds[0].config for seeds in jobs.values()]
    if on_paper := sorted({config.title for config in configs if config.preset == "paper"}):
        yield f"With the paper preset: {', '.join(on_paper)}."
    yield from _preset_notes(report)
    if any(len(row.runs) > 1 for row in report.rows):
        yield "± is the standard deviation over seeds. A closed-form model is run once."
    if report.best:
        one_seed = [row.label for row in report.rows if row.seed_noise_unknown]
        yield from significance_notes(report.best if report.pairs else None, one_seed)
    yield from _tuning_notes(report.rows)
    yield from _requested_notes(report, also)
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


def significance_notes(best: str | None, one_seed: Sequence[str]) -> Iterator[str]:
    """``best`` is None if no row was tested against it."""
    yield "Intervals are 95%, and allow for the choice of users and of seeds."
    if best:
        yield (
            f"p: NDCG@20 against the best row ({best}), over users and seeds, with Holm's "
            "correction. The intervals of the differences are not corrected."
        )
    if one_seed:
        yield (
            "† One seed of a random model, so the seed's noise is unknown. Its intervals and tests "
            "count the users alone, and can find a difference that is only that noise. Give "
            f"{option('seeds', 3)} or more: {'; '.join(one_seed)}."
        )


def tuning_legend(rows: Sequence[Row]) -> str:
    methods = {row.tuning.method for row in rows}
    return f"Tuning: {'; '.join(text for name, text in _TUNINGS.items() if name in methods)}."


def _tuning_notes(rows: Sequence[Row]) -> Iterator[str]:
    yield tuning_legend(rows)
    for row in rows:
        tuning = row.tuning
        if tuning.file:
            yield f"{row.label} has settings from {tuning.file}."
        if tuning.best_trial == 1:
            yield (
                f"{row.label}: no trial beat the preset's validation NDCG@20 of "
                f"{tuning.best_score:.4f}."
            )
        elif tuning.best_trial:
            preset = "failed" if tuning.preset_score is None else f"had {tuning.preset_score:.4f}"
            yield (
                f"{row.label}: the chosen trial {tuning.best_trial} had a validation NDCG@20 of "
                f"{tuning.best_score:.4f}, and the preset {preset}. It has "
                f"{format_settings(tuning.settings)}."
            )
        if failed := tuning.states.get("failed"):
            yield f"{row.label}: {failed} of its {counted(tuning.trials, 'trial')} failed."


def definitions(also: Collection[str]) -> list[str]:
    return [text for name, text in _DEFINITIONS.items() if name in also]


def _requested_notes(report: Report, also: Collection[str]) -> Iterator[str]:
    yield from definitions(also)
    if report.activity:
        groups = (
            f"{group.users:,} {name} users have {group.least_items:,} to {group.most_items:,}"
            for name, group in report.activity.items()
        )
        yield f"Items in a history: {'; '.join(groups)}."
    kinds = [names for names in ON_REQUEST.values() if names[0] in also]
    kinds += [(name,) for name in also if name.partition("@")[0] in OUTSIDE_METRICS]
    measured = [row for row in report.rows if row.runs]
    if lacking := [r.label for r in measured if any(r.figures.keys().isdisjoint(k) for k in kinds)]:
        yield (
            "A figure is blank where a job did not record it, being older, killed or without the "
            "plugin. "
            f"Delete the folders of these rows to measure them again: {'; '.join(lacking)}."
        )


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
