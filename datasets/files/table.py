"""The one form that every tabular source takes: named columns of Arrow's text, read in blocks."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tvdiff_pyg.datasets.files import limits
from tvdiff_pyg.errors import DataError

Cells: TypeAlias = pa.Array
"""Texts, of which none is null. A missing value is empty."""
Integers = NDArray[np.integer]

HALF_CHARACTER = "\ufdd0"
"""Stands for a lone surrogate, which Arrow cannot hold. Unicode reserves it for such uses."""
_SURROGATES = dict.fromkeys(range(0xD800, 0xE000), HALF_CHARACTER)


class Block(NamedTuple):
    """Some rows of the wanted columns."""

    row_numbers: Integers
    columns: Sequence[Cells]

    def take(self, rows: Integers) -> "Block":
        return Block(self.row_numbers[rows], [cells.take(rows) for cells in self.columns])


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
    first_row: Sequence[str] = ()
    """In a text with no header, this tells which column has the dates."""
    basket_prefix: str = ""
    """Stands before a basket's row number in its id, to keep several files' baskets apart."""
    unfit_for_ids: dict[str, str] = field(default_factory=dict)
    """Columns that cannot give ids, each with the reason."""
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


def block_rows(width: int) -> int:
    """Fewer rows when they are wide, so that no block is a large array of users by items."""
    return max(1, min(2**16, 2**22 // width))


def as_cells(texts: Sequence[str]) -> Cells:
    try:
        return pa.array(texts, pa.string())
    except UnicodeError:
        return pa.array([text.translate(_SURROGATES) for text in texts], pa.string())


def as_mask(flags: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(flags)
