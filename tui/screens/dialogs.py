"""The modal dialogs: the help, a confirmation, and the prompt for more epochs."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.validation import Integer
from textual.widgets import Button, Input, Label, Static

from tvdiff_pyg.runs import Result
from tvdiff_pyg.text import counted
from tvdiff_pyg.tui.themes import palette_of

_HELP = {
    "Runs": {
        "↑ ↓": "Select a run",
        "n  c": "Start a new run, or a copy of this one with changes",
        "s  r": "Stop it, or resume it",
        "space  x": "Keep it on the charts to compare with others, or clear them all",
        "o": "Order by age or by NDCG@20",
        "e": "The tables of compare and tune; there ← → turn, enter opens",
    },
    "Charts": {
        "1 to 5": "Curves, Settings, Log, Lookup, Results",
        "tab  esc": "Go to the next panel, or back to the runs",
        "f": "Fill the screen with the panel; there ↑ ↓ change the chart",
        "← →": "Read a full-screen chart by epoch; shift jumps, end follows",
        "k  m": "Change K in Recall@K and NDCG@K, or the first chart's metric",
        "◆ ● ○ ┈": "The chosen epoch, the latest, the first, and a reference line",
    },
    "Dashboard": {
        "ctrl+p": "Search the commands and the runs",
        "t": "Switch between the dark and the light theme",
        "q": "Quit. Training goes on, and the next dashboard picks it up",
    },
}


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark", "dismiss")]

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        table.add_column(style=f"bold {palette_of(self).curve(0)}", justify="right")
        for section, keys in _HELP.items():
            if table.rows:
                table.add_row()
            table.add_row("", Text(section, "bold"))
            for key, meaning in keys.items():
                table.add_row(key, meaning)
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Keys", "esc closes"
            yield Static(table)


class ConfirmScreen(ModalScreen[bool]):
    """Asks before an action, whose name is the title and the button."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(False)"),
        Binding("left,right", "app.focus_next"),
    ]

    def __init__(self, verb: str, question: str) -> None:
        super().__init__()
        self._verb, self._question = verb, question

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = self._verb
            yield Label(self._question, markup=False)
            with Horizontal(classes="buttons"):
                yield Button(self._verb, compact=True, action="screen.dismiss(True)")
                yield Button("Cancel", compact=True, action="screen.dismiss(False)")


class RaiseCapScreen(ModalScreen[int | None]):
    """Asks how many epochs a run that reached its cap may now take."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, cap: int, result: Result) -> None:
        super().__init__()
        self._cap = cap
        self._losses = " Its refit is discarded." * result.refitted
        self._losses += " Its deployed model is trained again." * result.deployed

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Resume", "enter resumes · esc cancels"
            yield Label(
                f"This run reached its cap of {counted(self._cap, 'epoch')}.{self._losses} "
                "Give a higher one:"
            )
            yield Input(str(2 * self._cap), validators=Integer(self._cap + 1), compact=True)

    @on(Input.Submitted)
    def answer(self, answer: Input.Submitted) -> None:
        if answer.input.is_valid:
            self.dismiss(int(answer.value))
