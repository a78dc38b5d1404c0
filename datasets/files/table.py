"""The one form that every tabular source takes: named columns of text, read in blocks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from typing import Literal, NamedTuple, TypeVar

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.datasets.files.cells import Cells
from tvdiff_pyg.errors import DataError

BLOCK_ROWS = 512
"""Small enough that rows are freed before the garbage collector starts to walk them."""
ARROW_ROWS = 2**16
_BLOCK_CELLS = 2**20

_T = TypeVar("_T")


class Block(NamedTuple):
    """Some rows of the wanted columns. A missing value is empty text."""

    row_numbers: Sequence[int]
    columns: Sequence[Cells]

    def part(self, rows: slice) -> "Block":
        return Block(self.row_numbers[rows], [cells[rows] for cells in self.columns])


@dataclass
class Table:
    """A source that is open for one pass."""

    name: str
    """What messages call it."""
    columns: list[str]
    has_header: bool
    read: Callable[[list[int]], Iterator[Block]]
    """Streams the columns at these positions."""
    sep: str | None = None
    layout: Literal["table", "adjacency", "baskets", "wide"] = "table"
    """How the source held its rows. The others have become rows of a user, an item and a cell."""
    basket_prefix: str = ""
    """Stands before a basket's row number in its id, to keep several files' baskets apart."""
    unfit_for_ids: dict[str, str] = field(default_factory=dict)
    """Columns that cannot give exact ids, each with the reason."""
    allows_lists: bool = False
    """Whether a typed cell may hold a list, which is then read as JSON."""
    allows_arrow: bool = False
    """Whether a block may be large, and hold Arrow's arrays. Its rows are then consecutive."""
    dropped: Counter[str] = field(default_factory=Counter)
    """Rows that ``read`` left out, by reason."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_width(self.name, len(self.columns))


def check_width(name: str, width: int) -> None:
    if width > limits.COLUMNS:
        raise DataError(
            f"{name} has {width:,} columns, which is over the limit of {limits.COLUMNS:,}. Write "
            "one interaction on each line."
        )


def block_rows(width: int, most: int = BLOCK_ROWS) -> int:
    """Fewer rows when they are wide, so that no block is a large array of users by items."""
    return max(1, min(most, _BLOCK_CELLS // width))


def in_blocks(rows: Iterable[_T]) -> Iterator[list[_T]]:
    remaining = iter(rows)
    return iter(lambda: list(islice(remaining, BLOCK_ROWS)), [])


def cell_text(cell: object) -> str:
    """A typed value as exact text: bytes as UTF-8, and a decimal without its padding."""
    if isinstance(cell, Decimal):
        digits = f"{cell:f}"
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    return cell.decode() if isinstance(cell, bytes) else str(cell)
