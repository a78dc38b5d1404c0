"""A grid of terminal cells to draw on, in Braille dots: two across and four down a cell."""

from itertools import groupby

from rich.text import Text

DOTS_ACROSS, DOTS_DOWN = 2, 4
_BLANK = 0x2800
DOT_BITS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))

Dot = tuple[int, int]


class Canvas:
    """Cells count from the top left. What falls outside is dropped."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._cells = [[(" ", "")] * width for _ in range(height)]

    def write(self, column: int, row: int, text: str, style: str) -> None:
        for offset, character in enumerate(text, column):
            if 0 <= offset < self.width and 0 <= row < self.height:
                self._cells[row][offset] = (character, style)

    def line(self, start: Dot, end: Dot, style: str) -> None:
        (x, y), across, down = start, end[0] - start[0], end[1] - start[1]
        steps = max(abs(across), abs(down), 1)
        for step in range(steps + 1):
            self.dot(x + round(across * step / steps), y + round(down * step / steps), style)

    def dot(self, x: int, y: int, style: str) -> None:
        column, row = x // DOTS_ACROSS, y // DOTS_DOWN
        if 0 <= column < self.width and 0 <= row < self.height:
            character, old_style = self._cells[row][column]
            dots = max(ord(character), _BLANK)
            # A cell has one colour, so curves that run together take turns.
            style = old_style if dots != _BLANK and column % 2 else style
            self._cells[row][column] = (
                chr(dots | DOT_BITS[x % DOTS_ACROSS][y % DOTS_DOWN]),
                style,
            )

    def dotted_line(self, start: Dot, style: str) -> None:
        """A line to the right edge, which passes behind whatever is already drawn."""
        x, y = start
        for column in range(x // DOTS_ACROSS, self.width):
            if self._cells[y // DOTS_DOWN][column][0] == " ":
                self.dot(column * DOTS_ACROSS, y, style)

    def rows(self) -> list[Text]:
        return [
            Text.assemble(
                *(
                    ("".join(character for character, _ in cells), style)
                    for style, cells in groupby(row, key=lambda cell: cell[1])
                )
            )
            for row in self._cells
        ]
