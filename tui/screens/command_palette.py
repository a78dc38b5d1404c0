"""What the command palette offers."""

from collections.abc import Callable, Iterator
from functools import partial

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from tvdiff_pyg.text import plain
from tvdiff_pyg.tui.charts.from_runs import CHART_TITLES
from tvdiff_pyg.tui.screens.main import TABS, MainScreen
from tvdiff_pyg.tui.widgets.status_text import model_and_data

Command = tuple[str, str, Callable[[], object]]


class DashboardCommands(Provider):
    """The main screen's actions, its tabs and charts, and every run by name."""

    async def discover(self) -> Hits:
        for name, help_text, callback in self._actions():
            yield DiscoveryHit(name, callback, help=help_text or None)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, help_text, callback in (*self._actions(), *self._runs()):
            if score := matcher.match(name):
                yield Hit(score, Content(name), callback, text=name, help=help_text or None)

    def _actions(self) -> Iterator[Command]:
        main_screen = self.screen
        if not isinstance(main_screen, MainScreen):
            return
        for binding in Binding.make_bindings(MainScreen.BINDINGS):
            if binding.tooltip and main_screen.check_action(binding.action, ()):
                yield (
                    binding.description,
                    binding.tooltip,
                    partial(main_screen.run_action, binding.action),
                )
        yield "Train the demo", "On a small generated shop", main_screen.action_demo
        if main_screen.table.runs:
            for name in TABS:
                yield f"Tab: {name.title()}", "", partial(main_screen.action_tab, name)
            for name, title in CHART_TITLES.items():
                yield f"Chart: {title}", "", partial(main_screen.action_chart, name)

    def _runs(self) -> Iterator[Command]:
        if isinstance(main_screen := self.screen, MainScreen):
            for run in main_screen.table.runs:
                name = f"Run: {plain(run.name)} ({run.state}, {plain(model_and_data(run))})"
                yield name, "", partial(main_screen.table.select, run)
