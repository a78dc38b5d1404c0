"""The Settings tab: one run's settings, or how several runs' settings differ."""

from collections.abc import Sequence
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import DataTable

from tvdiff_pyg.database.address import without_password
from tvdiff_pyg.text import plain
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.state.form import fields_of, request_for
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.state.train_process import as_text
from tvdiff_pyg.tui.themes import palette_of
from tvdiff_pyg.tui.widgets.run_tab import RunTab

_ABSENT = "–"
_VALUE_WIDTH = 32


class SettingsTab(RunTab):
    def compose(self) -> ComposeResult:
        yield DataTable[Text](cursor_type="row", cursor_foreground_priority="renderable")

    def redraw(self, selected: WatchedRun, shown: Sequence[WatchedRun]) -> None:
        table = self.query_one(DataTable).clear(columns=True)
        if len(shown) > 1:
            self._compare(table, shown)
        else:
            self._describe(table, selected)

    def _describe(self, table: DataTable[Text], run: WatchedRun) -> None:
        palette, values = palette_of(self), _values(run)
        changed = request_for(run).values.keys() - {"model", "preset"}
        fields = {field.name: field for field in fields_of(str(values.get("model")))}
        table.border_title = "Settings" + (f" · {len(changed)} changed (*)" if changed else "")
        table.add_columns("Setting", "Value", "Meaning")
        names = ["data", "model", "preset", *(n for n in fields if n in changed), *fields, *values]
        for name in dict.fromkeys(name for name in names if name in values):
            style = f"bold {palette.curve(1)}" if name in changed else ""
            table.add_row(
                Text(plain(name) + (" *" if name in changed else ""), style),
                Text(formatting.shorten(values[name], _VALUE_WIDTH), style),
                Text(fields[name].help if name in fields else "", palette.muted),
            )

    def _compare(self, table: DataTable[Text], runs: Sequence[WatchedRun]) -> None:
        palette, columns = palette_of(self), [_values(run) for run in runs]
        names = dict.fromkeys(name for column in columns for name in column)
        rows = {name: [column.get(name, _ABSENT) for column in columns] for name in names}
        differing = {name: row for name, row in rows.items() if len(set(row)) > 1}
        table.border_title = f"Settings · {len(differing)} of {len(rows)} differ"
        table.add_column("Setting")
        for number, run in enumerate(runs):
            name = formatting.shorten(plain(run.name), _VALUE_WIDTH)
            table.add_column(Text(name, palette.curve(number)))
        # Settings that only some of the models have say the least, so they come last.
        for name, row in sorted(differing.items(), key=lambda entry: _ABSENT in entry[1]):
            table.add_row(
                Text(plain(name)), *(Text(formatting.shorten(value, _VALUE_WIDTH)) for value in row)
            )


def _values(run: WatchedRun) -> dict[str, str]:
    values: dict[str, Any] = {}
    if run.config:
        values = {"data": run.config.source, **run.config.flat()}
    elif run.request:
        asked = {"data": run.request.source, **run.request.values}
        values = {name: without_password(as_text(value)) for name, value in asked.items()}
    return {name: plain(as_text(value)) or "unset" for name, value in values.items()}
