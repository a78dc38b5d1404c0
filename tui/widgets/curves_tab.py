"""The Curves tab: a grid of charts, any of which can fill the screen."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from tvdiff_pyg.tui.charts import from_runs
from tvdiff_pyg.tui.charts.data import ChartData
from tvdiff_pyg.tui.charts.render import render_chart
from tvdiff_pyg.tui.state.run import WatchedRun
from tvdiff_pyg.tui.themes import palette_of
from tvdiff_pyg.tui.widgets.drawn import Drawn
from tvdiff_pyg.tui.widgets.run_tab import RunTab


class Chart(Drawn, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)", "Epoch", key_display="←→"),
        Binding("right", "step(1)", show=False),
        Binding("shift+left", "jump(-1)", show=False),
        Binding("shift+right", "jump(1)", show=False),
        Binding("end", "follow", show=False),
        Binding("left", "neighbour(-1)", show=False),
        Binding("right", "neighbour(1)", show=False),
        Binding("up", "neighbour(-1)", "Chart", key_display="↑↓"),
        Binding("down", "neighbour(1)", show=False),
        Binding("enter", "screen.toggle_maximize", show=False),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name=name, id=name)
        self.data = ChartData(from_runs.CHART_TITLES[name], if_empty="")
        self.cursor: int | None = None
        """The epoch whose values the legend gives. None follows the latest."""

    def show(self, data: ChartData) -> None:
        if data == self.data:
            return
        self.data = data
        self.border_title = Content.assemble(
            (data.title, "bold"),
            (f" · {data.measured_on}" if data.curves else "", "not bold $foreground-muted"),
        )
        self._move_cursor(self.cursor)

    def draw(self, width: int, height: int) -> list[Text]:
        return render_chart(self.data, width, height, palette_of(self), self.cursor)

    def on_resize(self) -> None:
        if self.cursor and not self.is_maximized:
            self._move_cursor(None)

    async def on_click(self, click: events.Click) -> None:
        if click.chain == 2:
            await self.run_action("screen.toggle_maximize")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.is_maximized or action not in ("step", "jump")

    def action_step(self, epochs: int) -> None:
        self._move_cursor(max(1, (self.cursor or self.data.last_epoch) + epochs))

    def action_jump(self, direction: int) -> None:
        self.action_step(direction * max(10, self.data.last_epoch // 20))

    def action_follow(self) -> None:
        self._move_cursor(None)

    def action_neighbour(self, step: int) -> None:
        charts = list(self.screen.query(Chart))
        neighbour = charts[(charts.index(self) + step) % len(charts)]
        if self.is_maximized:
            self.screen.maximize(neighbour, container=False)
        neighbour.focus()

    def _move_cursor(self, epoch: int | None) -> None:
        self.cursor = epoch and min(epoch, self.data.last_epoch)
        self.border_subtitle = f"at epoch {self.cursor}" if self.cursor else self.data.x_name
        self.redraw()


class CurvesTab(RunTab):
    """All the charts, or the reason that there are none."""

    k, metric = 20, "recall"
    _runs: Sequence[WatchedRun] = ()
    _why_empty = ""

    def compose(self) -> ComposeResult:
        yield from map(Chart, from_runs.CHART_TITLES)

    def render(self) -> Text:
        return Text(self._why_empty if self.has_class("-empty") else "")

    def version(self, run: WatchedRun) -> int:
        return run.history.revision + len(run.history.messages)

    def redraw(self, selected: WatchedRun, shown: Sequence[WatchedRun]) -> None:
        self._runs = shown
        empty = not any(run.history.stages for run in shown)
        self.set_class(empty, "-empty")
        if empty:
            self._why_empty = _why_empty(selected)
            self.refresh()
        self._draw()

    def take_focus(self) -> None:
        if not self.has_class("-empty"):
            super().take_focus()

    def next_cutoff(self) -> None:
        cutoffs = from_runs.measured(self._runs)[1] or [self.k]
        self.k = next((k for k in cutoffs if k > self.k), cutoffs[0])
        self._draw()

    def next_metric(self) -> None:
        names = [name for name in from_runs.measured(self._runs)[0] if name != "ndcg"]
        after = names[names.index(self.metric) + 1 :] if self.metric in names else []
        self.metric = [*after, "recall"][0]
        self._draw()

    def _draw(self) -> None:
        for chart in self.query(Chart):
            chart.show(from_runs.build_chart(str(chart.name), self._runs, self.k, self.metric))


def _why_empty(run: WatchedRun) -> str:
    if run.result:
        return "This model has no epochs to plot. Press 5 for its results."
    if run.active:
        return "Curves appear after the first epoch."
    return "This run ended before its first epoch. Press 3 for its log."
