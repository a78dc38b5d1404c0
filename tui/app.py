"""The Textual application."""

from typing import ClassVar

from textual.app import App

from tvdiff_pyg.tui.screens.command_palette import DashboardCommands
from tvdiff_pyg.tui.screens.main import MainScreen
from tvdiff_pyg.tui.state.outside_models import add_outside_models
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.state.run_list import RunList
from tvdiff_pyg.tui.themes import DARK, LIGHT


class Dashboard(App[None]):
    """Starts and watches runs. It opens on ``first``, or else on the newest run."""

    TITLE = "tvdiff-pyg"
    CSS_PATH = "app.tcss"
    COMMANDS: ClassVar = {DashboardCommands}

    def __init__(
        self, run_list: RunList, first: WatchedRun | None = None, light: bool = False
    ) -> None:
        super().__init__()
        add_outside_models()
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = LIGHT.name if light else DARK.name
        self._run_list, self._first = run_list, first

    def get_default_screen(self) -> MainScreen:
        self.main_screen = MainScreen(self._run_list, self._first)
        return self.main_screen

    def action_toggle_dark(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name
