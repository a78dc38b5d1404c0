"""The Results tab: a finished run's figures, its time, and what its ranker leans on."""

from collections.abc import Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalScroll

from tvdiff_pyg.runs.timing import seconds_by_part
from tvdiff_pyg.text import plain
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.themes import palette_of
from tvdiff_pyg.tui.widgets import result_text
from tvdiff_pyg.tui.widgets.drawn import Panel
from tvdiff_pyg.tui.widgets.run_tab import RunTab

_UNFINISHED = "This run did not finish, so it has no results."


class ResultsTab(RunTab):
    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._figures, self._remarks = Panel("figures"), Panel("remarks")
        self._carts = Panel("carts")
        self._time, self._shares = Panel("time"), Panel("shares")

    def compose(self) -> ComposeResult:
        pair = HorizontalGroup(self._time, self._shares)
        yield VerticalScroll(self._figures, self._carts, pair, self._remarks, can_maximize=True)

    def version(self, run: WatchedRun) -> int:
        return len(run.history.messages)

    def redraw(self, selected: WatchedRun, shown: Sequence[WatchedRun]) -> None:
        palette, manifest, result = palette_of(self), selected.manifest, selected.result
        self._time.display = self._shares.display = self._remarks.display = False
        self._carts.display = bool(result and result.cart)
        if not (manifest and result):
            why = "Results appear when the run finishes." if selected.active else _UNFINISHED
            self._figures.show("Results", lambda _: [Text(why, palette.muted)])
            return
        figures = partial(result_text.figures, manifest, result, palette)
        self._figures.show(result_text.figures_title(result), figures)
        carts = partial(result_text.cart_figures, manifest, result, palette)
        self._carts.show("The rest of a cart", carts)

        seconds = seconds_by_part(selected.folder.log.read(), result)
        title = f"Where the time went · {formatting.duration(sum(seconds.values()))}"
        spent = partial(result_text.time_spent, seconds, palette)
        shares = partial(result_text.signal_shares, result, palette)
        height = max(len(spent(0)), len(shares(0)))  # So that the two frames end together.
        self._time.show(title, spent, height)
        self._shares.show("What the ranker leans on", shares, height)
        remarks = [Text(plain(line)) for line in result_text.remarks(manifest, result)]
        self._remarks.show("Notes", lambda _: remarks)
        self._time.display, self._remarks.display = True, bool(remarks)
        self._shares.display = bool(result.signal_shares)
