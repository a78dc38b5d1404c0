"""The base class of the main screen's tabs."""

from collections.abc import Hashable, Sequence

from textual.widget import Widget

from tvdiff_pyg.tui.state.run import WatchedRun


class RunTab(Widget):
    """A view of the shown runs, which is redrawn only when what it shows has changed."""

    _drawn: Hashable = None

    def show(self, selected: WatchedRun, shown: Sequence[WatchedRun]) -> None:
        """``shown`` holds the marked runs and ``selected``, in the order of their colours."""
        states = tuple((run, run.state, run.config is None, self.version(run)) for run in shown)
        drawn = (selected, states, self.app.theme)
        if drawn != self._drawn:
            self._drawn = drawn
            self.redraw(selected, shown)

    def version(self, run: WatchedRun) -> Hashable:
        """A value that changes when the tab needs a redraw, even if the run's state has not."""
        return None

    def redraw(self, selected: WatchedRun, shown: Sequence[WatchedRun]) -> None:
        raise NotImplementedError

    def take_focus(self) -> None:
        next((child for child in self.query("*") if child.focusable), self).focus()
