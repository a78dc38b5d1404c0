"""A split as files, for another library to train on."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tvdiff_pyg.datasets.load import load_data
from tvdiff_pyg.errors import DataError, SettingsError
from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.manifest import Ids
from tvdiff_pyg.serving.output import Output
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.storage.run_data import RunData


def export_split(
    source: str, reading: Mapping[str, Any], folder: Path, escape_formulas: bool = True
) -> dict[str, Any]:
    """Write the split that ``train`` and ``compare`` make, and return its counts and notes."""
    files = {part: folder / f"{part}.csv" for part in ("train", "validation", "test")}
    if taken := [file for file in files.values() if file.exists()]:
        raise SettingsError(f"{taken[0]} exists. Choose another {option('out')}, or delete it.")
    settings = DataSettings.parse(reading)
    loaded = load_data(source, settings, prefer_time=not settings.names_a_test)
    data = RunData.split(loaded, True, settings.split_seed, "cpu")
    parts = (data.train_rows, data.validation_window.fresh, data.test_window.wanted)
    if not len(parts[-1]):
        raise DataError(f"There are no test pairs. Give {option('split', 'random')}.")
    for file, rows in zip(files.values(), parts, strict=True):
        columns = _columns(rows, data.ids)
        lines = zip(*columns.values(), strict=True)
        Output(file, "csv", escape_formulas).write(lines, [*columns], sys.stdout)
    counts = dict(zip(files, map(len, parts), strict=True))
    return {"out": str(folder), "rows": counts, "notes": loaded.notes}


def _columns(rows: Interactions, ids: Ids) -> dict[str, Iterable[str]]:
    columns: dict[str, Iterable[str]] = {
        "user": map(ids.users.__getitem__, rows.user),
        "item": map(ids.items.__getitem__, rows.item),
    }
    for name, values in (("timestamp", rows.timestamp), ("weight", rows.weight)):
        if values is not None:
            columns[name] = (np.format_float_positional(value, trim="-") for value in values)
    if rows.order is not None:
        columns["order_id"] = map(str, rows.order)
    return columns
