"""The main screen: the list of runs, a summary of the selected one, and the tabs.

What the first frame does not show is imported where it is first wanted, so that it comes soon.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.geometry import Size
from textual.screen import Screen

from tvdiff_pyg.errors import RunError
from tvdiff_pyg.settings.benchmarks import DEMO
from tvdiff_pyg.text import plain
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.state.run_list import RunList
from tvdiff_pyg.tui.state.train_process import TrainRequest
from tvdiff_pyg.tui.widgets.bars import KeyBar, TabBar
from tvdiff_pyg.tui.widgets.curves_tab import Chart, CurvesTab
from tvdiff_pyg.tui.widgets.run_summary import RunSummary
from tvdiff_pyg.tui.widgets.run_tab import RunTab
from tvdiff_pyg.tui.widgets.run_table import RunTable

POLL_SECONDS = 1.0
SCAN_SECONDS = 2.0
_FIRST_ROWS = 8
TABS = ("curves", "settings", "log", "lookup", "results")


class MainScreen(Screen[None]):
    AUTO_FOCUS = "RunTable"
    ALLOW_IN_MAXIMIZED_VIEW = "KeyBar, .-textual-system"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "New", tooltip="Start a new run"),
        Binding("c", "copy", "Copy", tooltip="Start a copy of this run, with changes"),
        Binding("s", "stop", "Stop", tooltip="Stop this run, so that it can be resumed"),
        Binding("r", "resume", "Resume", tooltip="Go on training this run"),
        Binding("e", "tables", "Tables", tooltip="The tables of compare and tune in this folder"),
        Binding(
            "f", "toggle_maximize", "Full", tooltip="Fill the screen with this panel, or go back"
        ),
        Binding("k", "cutoff", "Change K", show=False, tooltip="In Recall@K and NDCG@K"),
        Binding("m", "metric", "Change metric", show=False, tooltip="In the first chart"),
        Binding("question_mark", "help", "Help", tooltip="List the keys"),
        Binding("t", "app.toggle_dark", "Theme", show=False, tooltip="Dark or light"),
        Binding("q", "app.quit", "Quit", tooltip="Training goes on"),
        Binding("escape", "back", show=False),
        *(Binding(str(n), f"tab('{name}')", show=False) for n, name in enumerate(TABS, 1)),
    ]

    def __init__(self, run_list: RunList, first: WatchedRun | None) -> None:
        super().__init__()
        self.run_list = run_list
        self.table, self.summary, self.charts = RunTable(), RunSummary(), CurvesTab(id="curves")
        self.table.selected = self._first = first
        self._tab: RunTab = self.charts
        self._offered: list[bool] = []
        self._has_tables = False

    def compose(self) -> ComposeResult:
        self._fit(self.app.size)
        yield Container(self.table, self.summary, id="top")
        yield TabBar(TABS)
        yield self.charts
        yield KeyBar()

    def on_mount(self) -> None:
        # Only the runs in view are read now, so that the first frame is drawn quickly.
        self.run_list.scan(newest=_FIRST_ROWS)
        self.redraw()
        if not self._first and self.run_list.is_experiment():
            self.call_next(self.action_tables)
        self.call_after_refresh(self._load_the_rest)
        self.set_interval(POLL_SECONDS, self.poll)
        self.set_interval(SCAN_SECONDS, self.rescan)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())

    def on_resize(self, event: events.Resize) -> None:
        self._fit(event.size)

    def _fit(self, size: Size) -> None:
        # Textual's own breakpoints apply only after a first layout, which would be thrown away.
        self.update_classes({"-wide": size.width >= 130, "-low": size.height < 36})

    @work
    async def _load_the_rest(self) -> None:
        from tvdiff_pyg.tui.state.outside_models import add_outside_models

        self.table.names_models = True
        self.rescan()
        await asyncio.to_thread(add_outside_models)

    def rescan(self) -> None:
        self.run_list.scan()
        self._has_tables = self.run_list.has_tables()
        self.redraw()

    def poll(self) -> None:
        """Refresh only the active runs, which is cheap enough not to slow training down."""
        self.run_list.refresh_active()
        self._list_runs()
        if self.table.selected:
            self.summary.show(self.table.selected)

    @on(RunTable.Changed)
    def redraw(self) -> None:
        self._list_runs()
        if run := self.table.selected:
            self.summary.show(run)
            self._tab.show(run, self.table.shown)

    def _list_runs(self) -> None:
        self.table.show(self.run_list.runs)
        if self.has_class("-empty") == bool(self.table.runs):
            self.toggle_class("-empty")
            if not self.query("Welcome"):
                from tvdiff_pyg.tui.widgets.welcome import Welcome

                self.mount(Welcome(self.run_list.path))
            self.call_after_refresh(self.action_back)
        offered = [self.check_action(action, ()) for action in ("copy", "stop", "resume", "tables")]
        if offered != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def start(self, request: TrainRequest | None) -> None:
        if request:
            with self._notifying_errors():
                self._show(self.run_list.start(request))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        run = self.table.selected
        if action == "tables":
            return self._has_tables
        if run is None:
            return action not in (
                "copy",
                "stop",
                "resume",
                "toggle_maximize",
                "cutoff",
                "metric",
                "tab",
            )
        if action == "stop":
            return run.active
        if action == "resume":
            is_open = not run.result or run.reached_cap
            return bool(run.manifest) and is_open and not (run.active or run.is_update)
        return True

    def action_demo(self) -> None:
        self.start(TrainRequest(DEMO))

    def action_new(self) -> None:
        run = self.table.selected
        source = run and (run.config or run.request)
        self._open_form("New run", TrainRequest(source.source if source else DEMO))

    def action_copy(self) -> None:
        from tvdiff_pyg.tui.state.form import request_for

        if run := self.table.selected:
            self._open_form(f"Copy of {plain(run.name)}", request_for(run))

    def _open_form(self, title: str, request: TrainRequest) -> None:
        from tvdiff_pyg.tui.screens.run_form import RunFormScreen

        self.app.push_screen(RunFormScreen(title, request), self.start)

    def action_tables(self) -> None:
        if not self.app.is_screen_installed("tables"):  # Installed, it keeps its table and row.
            from tvdiff_pyg.tui.screens.tables import TablesScreen

            self.app.install_screen(TablesScreen(self.run_list, self._open_row), "tables")
        self.app.push_screen("tables")

    def _open_row(self, opens: WatchedRun | TrainRequest) -> None:
        if isinstance(opens, TrainRequest):
            self._open_form("A run with this trial's settings", opens)
        else:
            self._show(opens)
            self.call_later(self.action_tab, "results" if opens.result else "curves")

    def _show(self, run: WatchedRun) -> None:
        self.pop_until_active()
        self.table.select(run)

    def action_stop(self) -> None:
        from tvdiff_pyg.tui.screens.dialogs import ConfirmScreen

        if not (run := self.table.selected):
            return

        def stop(confirmed: bool | None) -> None:
            if confirmed:
                with self._notifying_errors():
                    run.stop()

        question = f"Stop {plain(run.name)}? It can be resumed from its last checkpoint."
        self.app.push_screen(ConfirmScreen("Stop", question), stop)

    def action_resume(self) -> None:
        from tvdiff_pyg.tui.screens.dialogs import RaiseCapScreen

        if not (run := self.table.selected):
            return

        def resume(epochs: int | None) -> None:
            if epochs or not run.result:
                with self._notifying_errors():
                    run.resume(epochs)

        if run.result and run.config:
            self.app.push_screen(RaiseCapScreen(run.config.training.epochs, run.result), resume)
        else:
            resume(None)

    def action_toggle_maximize(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)
        self.refresh_bindings()

    async def action_chart(self, name: str) -> None:
        await self.action_tab("curves")
        if not self.charts.has_class("-empty"):
            self.maximize(self.query_one(f"#{name}", Chart).focus(), container=False)

    def action_cutoff(self) -> None:
        self.charts.next_cutoff()

    def action_metric(self) -> None:
        self.charts.next_metric()

    def action_help(self) -> None:
        from tvdiff_pyg.tui.screens.dialogs import HelpScreen

        self.app.push_screen(HelpScreen())

    def action_back(self) -> None:
        self.set_focus(self.table if self.table.runs else next(iter(self.query("Button")), None))

    async def action_tab(self, name: str) -> None:
        self.minimize()
        if not self.query(f"#{name}"):  # A tab is built when it is first wanted.
            await self.mount(_new_tab(name), after=self.charts)
        self._tab.display, self._tab = False, self.get_child_by_id(name, RunTab)
        self._tab.display = True
        self.query_one(TabBar).activate(name)
        self.redraw()
        self._tab.take_focus()

    @contextmanager
    def _notifying_errors(self) -> Iterator[None]:
        """Show a failed action on a run as a notification, and then refresh the runs."""
        try:
            yield
        except RunError as error:
            self.notify(plain(str(error)), severity="error", markup=False)
        self.rescan()


def _new_tab(name: str) -> RunTab:
    from tvdiff_pyg.tui.widgets.log_tab import LogTab
    from tvdiff_pyg.tui.widgets.lookup_tab import LookupTab
    from tvdiff_pyg.tui.widgets.results_tab import ResultsTab
    from tvdiff_pyg.tui.widgets.settings_tab import SettingsTab

    tabs = {"settings": SettingsTab, "log": LogTab, "lookup": LookupTab, "results": ResultsTab}
    tab: RunTab = tabs[name](id=name)
    return tab
