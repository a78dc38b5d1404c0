"""The panel that summarises the selected run."""

from rich.text import Text
from textual.widget import Widget

from tvdiff_pyg.text import plain
from tvdiff_pyg.tui.charts.render import wrap_entries
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.themes import Palette, palette_of
from tvdiff_pyg.tui.widgets import status_text

_NAME_WIDTH = 13


class RunSummary(Widget):
    """Shows one fact on each line if there is room, and otherwise as many as fit side by side."""

    run: WatchedRun | None = None

    def show(self, run: WatchedRun) -> None:
        self.run = run
        self.border_title = Text(plain(run.name))
        device = f" · {plain(run.history.device)}" if run.history.device else ""
        self.border_subtitle = Text.assemble(status_text.state_badge(run, palette_of(self)), device)
        self.refresh()

    def render(self) -> Text:
        if self.run is None:
            return Text()
        palette, (width, height) = palette_of(self), self.size
        facts = list(status_text.facts(self.run))
        rows = self._top(self.run, palette)
        if height > len(facts):
            rows += [Text()] * (height > len(rows) + len(facts))
            rows += [
                Text.assemble((name.ljust(_NAME_WIDTH), palette.muted), value)
                for name, value in facts
            ]
        else:
            pairs = [Text.assemble((f"{name} ", palette.muted), value) for name, value in facts]
            rows += wrap_entries(pairs, width)
        for row in rows:
            row.truncate(width, overflow="ellipsis")
        return Text("\n").join(rows[:height])

    def _top(self, run: WatchedRun, palette: Palette) -> list[Text]:
        width = self.size.width
        if progress := status_text.progress(run):
            words, share = progress
            length = max(width - max(len(words) + 2, 28), 0)
            done = round(share * length)
            bar = ("━" * done, palette.good), ("━" * (length - done), palette.faint)
            return [Text.assemble(*bar, "  ", plain(words))]
        colour = palette.bad if run.reason or run.state == "dead" else ""
        headline = Text(plain(status_text.headline(run)), colour)
        return list(headline.wrap(self.app.console, max(width, 1)))
