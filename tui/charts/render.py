"""Renders a chart as rows of text: a legend, the axes, and the curves."""

from rich.text import Text

from tvdiff_pyg.text import plain
from tvdiff_pyg.tui import formatting
from tvdiff_pyg.tui.charts.axis import Axis, drawable
from tvdiff_pyg.tui.charts.canvas import DOTS_ACROSS, DOTS_DOWN, Canvas, Dot
from tvdiff_pyg.tui.charts.data import ChartData, Curve, Point, ReferenceLine
from tvdiff_pyg.tui.themes import Palette

BEST, FIRST, CURRENT, REFERENCE = "◆", "○", "●", "┈"
_GAP = "  "
_LEAST_ROWS_FOR_TICKS = 9


def render_chart(
    data: ChartData, width: int, height: int, palette: Palette, cursor: int | None = None
) -> list[Text]:
    """Draw the chart. With a ``cursor``, the legend gives the values at that epoch."""
    if not data.curves:
        return [Text()] * (height // 2) + [Text(data.if_empty.center(width), palette.muted)]
    most_rows = max(1, height // 3)
    # Entries are shortened until every curve has one: first by their epochs, then by their names.
    for per_row, brief in ((1, False), (1, True), (2, True), (3, True)):
        entry_width = (width + len(_GAP)) // per_row - len(_GAP)
        legend = wrap_entries(_legend(data, palette, cursor, entry_width, brief), width)
        if len(legend) <= most_rows:
            break
    legend = legend[:most_rows]
    if height - len(legend) < 4 or width < 16:
        return legend
    plot = _Plot(data, width, height - len(legend), palette)
    plot.draw(cursor)
    return legend + plot.canvas.rows()


def _legend(
    data: ChartData, palette: Palette, cursor: int | None, width: int, brief: bool
) -> list[Text]:
    entries = []
    for curve in data.curves:
        colour, alone = palette.curve(curve.colour), len(data.curves) == 1
        latest, best = curve.at(cursor or curve.epochs[-1]), curve.at(curve.best_epoch)
        if cursor or not best or (alone and not curve.label):
            values = latest if curve.x else latest and latest[1:]
            text = ", ".join(map(formatting.number, values)) if values else "–"
            entries.append(_entry((CURRENT, colour), curve.label, text, width, palette))
        if best and not curve.x and (alone or not cursor):
            text = formatting.number(best[1]) + f" at {curve.best_epoch}" * (not brief)
            entries.append(_entry((BEST, colour), curve.label or "chosen", text, width, palette))
    for reference in data.references:
        mark = (REFERENCE, _colour(reference, palette))
        entries.append(
            _entry(mark, reference.label, formatting.number(reference.value), width, palette)
        )
    return entries


def _colour(line: ReferenceLine, palette: Palette) -> str:
    return palette.muted if line.colour is None else palette.curve(line.colour)


def _entry(mark: tuple[str, str], label: str, value: str, width: int, palette: Palette) -> Text:
    name = formatting.shorten(plain(label), width - len(mark[0]) - len(value) - 2)
    return Text.assemble(mark, " ", (f"{name} " if name else "", palette.muted), value)


def wrap_entries(entries: list[Text], width: int) -> list[Text]:
    """Set entries side by side, in as few rows as hold them."""
    rows: list[Text] = []
    for entry in entries:
        if rows and rows[-1].cell_len + len(_GAP) + entry.cell_len <= width:
            rows[-1] += _GAP
            rows[-1] += entry
        else:
            rows.append(entry)
    return rows


class _Plot:
    """The axes take the left columns and the two bottom rows; the curves take the rest.

    In a low plot, the bottom axis shares one row with its labels.
    """

    def __init__(self, data: ChartData, width: int, height: int, palette: Palette) -> None:
        self.data, self.palette = data, palette
        self.canvas = Canvas(width, height)
        self.paths = [curve.points(width * DOTS_ACROSS) for curve in data.curves]
        points = [point for path in self.paths for point in path]
        heights = [y for _, y in points] + [reference.value for reference in data.references]
        self.rows = height - (2 if height >= _LEAST_ROWS_FOR_TICKS else 1)
        self.y = Axis.on_rows(heights, self.rows)
        self.left = max(map(len, self.y.ticks().values()), default=0) + 1
        self.columns = max(width - self.left, 1)
        most_ticks = min(self.columns // 7, 10)
        if data.is_plane:
            self.x = Axis.across((x for x, _ in points), most_ticks)
        else:
            self.x = Axis.across((0, max(data.last_epoch, 4)), most_ticks, least_step=1)

    def draw(self, cursor: int | None) -> None:
        self._draw_axes()
        if cursor and not self.data.is_plane:
            for row in range(self.rows):
                self.canvas.write(self._cell((cursor, self.y.low))[0], row, "│", self.palette.faint)
        for curve, path in reversed(list(zip(self.data.curves, self.paths, strict=True))):
            self._draw_path(path, self.palette.curve(curve.colour))
        for reference in self.data.references:
            start = self._dot((self.x.low, reference.value))
            self.canvas.dotted_line(start, _colour(reference, self.palette))
        for curve in self.data.curves:
            self._draw_marks(curve, cursor)

    def _draw_axes(self) -> None:
        write, faint, muted = self.canvas.write, self.palette.faint, self.palette.muted
        for row in range(self.rows):
            write(self.left - 1, row, "│", faint)
        write(self.left - 1, self.rows, "└" + "─" * self.columns, faint)
        for value, label in self.y.ticks().items():
            row = self._cell((self.x.low, value))[1]
            write(0, row, label.rjust(self.left - 1), muted)
            write(self.left - 1, row, "┤", faint)
        free = 0
        for value, label in self.x.ticks().items():
            column = self._cell((value, self.y.low))[0]
            start = min(column - len(label) // 2, self.canvas.width - len(label))
            if start >= free:
                write(column, self.rows, "┬", faint)
                write(start, self.canvas.height - 1, label, muted)
                free = start + len(label) + 1

    def _draw_path(self, path: list[Point], colour: str) -> None:
        previous = None
        for point in path:
            dot = self._dot(point) if all(map(drawable, point)) else None
            if dot and dot != previous:
                self.canvas.line(previous or dot, dot, colour)
            previous = dot

    def _draw_marks(self, curve: Curve, cursor: int | None) -> None:
        marks = {
            FIRST: curve.epochs[0] if curve.x else None,
            CURRENT: cursor or curve.epochs[-1],
            BEST: curve.best_epoch,
        }
        for mark, epoch in marks.items():
            point = curve.at(epoch)
            if point and all(map(drawable, point)):
                self.canvas.write(*self._cell(point), mark, self.palette.curve(curve.colour))

    def _dot(self, point: Point) -> Dot:
        down = self.rows * DOTS_DOWN
        return (
            self.left * DOTS_ACROSS + self.x.place(point[0], self.columns * DOTS_ACROSS),
            down - 1 - self.y.place(point[1], down),
        )

    def _cell(self, point: Point) -> tuple[int, int]:
        x, y = self._dot(point)
        return x // DOTS_ACROSS, y // DOTS_DOWN
