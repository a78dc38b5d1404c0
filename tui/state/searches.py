"""The table of a ``tune`` search, read from its journal of trials."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tvdiff_pyg.errors import TVDiffError
from tvdiff_pyg.extras import require_extra
from tvdiff_pyg.runs.damage import reading
from tvdiff_pyg.settings import RunConfig
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.state.form import changes_from_preset
from tvdiff_pyg.tui.state.run import MAIN_METRIC
from tvdiff_pyg.tui.state.tables import ResultTable, TableRow, setting_text, settings_text

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

_STATES = {"COMPLETE": "done", "PRUNED": "pruned", "FAIL": "failed", "RUNNING": "unfinished"}
_NOTES = (
    "Scores are on validation pairs. A pruned or unfinished trial shows its highest so far.",
    "A trial has no run folder, so enter opens the form that trains its settings as a run.",
)


def search_table(journal: Path, place: str) -> ResultTable:
    """A row for each trial, or else a note that says why there are none."""
    title = f"Trials of {journal.name.removesuffix('.trials.jsonl')}{place}"
    try:
        require_extra("optuna", "tune")
        with reading(journal, KeyError, AssertionError, remedy=""):
            rows = list(_rows(journal))
    except TVDiffError as error:
        return ResultTable(str(journal), title, "Trial", notes=[str(error)])
    return ResultTable(str(journal), title, "Trial", rows, _NOTES if rows else ["No trial yet."])


def _rows(journal: Path) -> Iterator[TableRow]:
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    storage = JournalStorage(JournalFileBackend(str(journal)))
    for study in storage.get_all_studies():
        trials = storage.get_all_trials(storage.get_study_id_from_name(study.study_name))
        ended = 0
        for trial in (trial for trial in trials if trial.state.name in _STATES):
            # As in `tune`, a trial that was interrupted leaves its number to the next.
            yield _row(ended + 1, trial, study.user_attrs)
            ended += trial.state.is_finished()


def _row(number: int, trial: "FrozenTrial", about: dict[str, Any]) -> TableRow:
    state = _STATES[trial.state.name]
    score = trial.value if state == "done" else None
    shown = trial.intermediate_values.get(trial.last_step or 0, score) if score is None else score
    metric = about.get("basis", {}).get("metric", MAIN_METRIC)
    cells = {
        formatting.metric_name(metric): "" if shown is None else f"{shown:.4f}",
        "State": state,
        "Time": formatting.duration(trial.duration.total_seconds()) if trial.duration else "",
        **{name: setting_text(value) for name, value in trial.params.items()},
    }
    label = f"{number}" + " preset" * (number == 1) + "…" * (state == "unfinished")
    details = {"settings": settings_text(trial.params)}
    if "config" not in about:
        return TableRow(label, cells, score, details)
    config = RunConfig.model_validate(about["config"])
    request = changes_from_preset(config.source, config.flat() | trial.params)
    return TableRow(label, cells, score, details, request)
