"""Sources that are already in memory: a DataFrame or a SciPy matrix."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from tvdiff_pyg.datasets.files.records import as_json
from tvdiff_pyg.datasets.files.table import Table, as_cells, block_rows
from tvdiff_pyg.datasets.files.typed import typed_table
from tvdiff_pyg.datasets.meaning import judge
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted


def is_frame(source: object) -> bool:
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    return pandas is not None and isinstance(source, pandas.DataFrame)


def collected(source: Any) -> Any:
    """The result of a lazy polars query, and anything else as it is."""
    polars = sys.modules.get("polars")
    return source.collect() if polars and isinstance(source, polars.LazyFrame) else source


def frame_table(frame: Any, is_wide: bool) -> Table:
    """A DataFrame, of which only the wanted columns are converted, a block at a time."""
    if is_wide and (frame.index.name or frame.index.dtype.kind != "i"):
        frame = frame.reset_index(allow_duplicates=True)  # a pivot's users are its index

    def batches(positions: list[int]) -> Iterator[Iterator[pa.Array]]:
        step = block_rows(len(positions))
        for start in range(0, len(frame), step):
            yield (_as_arrow(frame.iloc[start : start + step, at]) for at in positions)

    table = typed_table("the DataFrame", list(map(str, frame.columns)), batches)
    table.has_header = list(frame.columns) != list(range(frame.shape[1]))
    table.first_row = list(map(str, frame.iloc[0])) if len(frame) else []
    return table


def _as_arrow(values: Any) -> pa.Array:
    """Python's objects are written one by one, since Arrow would force them into one type."""
    is_typed = values.dtype.kind in "biufM"
    with suppress(pa.ArrowException, UnicodeError, TypeError):
        array = pa.array(values, None if is_typed else pa.string())
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    cells = zip(values.tolist(), values.isna().tolist(), strict=True)
    return as_cells(["" if is_gap else _cell_text(cell) for cell, is_gap in cells])


def _cell_text(cell: Any) -> str:
    if isinstance(cell, Decimal):
        digits = f"{cell:f}"
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(cell, list | tuple | set | np.ndarray):
        return as_json([None if entry is None else _cell_text(entry) for entry in cell])
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def matrix_interactions(matrix: Any, settings: DataSettings) -> SourceRows:
    """Rows are users and columns are items, and their numbers from 0 are the ids."""
    if matrix.ndim != 2:
        raise DataError(f"The matrix must be users by items, not of shape {matrix.shape}.")
    entries = matrix.tocoo()
    user_ids, item_ids = ([str(number) for number in range(size)] for size in entries.shape)
    rows = SourceRows.of(user_ids, item_ids, np.stack([entries.row, entries.col]), numbered=True)
    values, least = entries.data, settings.min_rating
    unwanted = {} if least is None else {f"rating below {least:g}": values < least}
    judge(rows, {"stored zero": values == 0, "no rating": np.isnan(values)}, unwanted)
    values = values[(values != 0) & ~np.isnan(values)]
    if least is None and (values != 1).any():
        negative = int((values < 0).sum())
        even = f", even {counted(negative, 'negative one')}" if negative else ""
        rows.notes.append(
            f"Ignored the matrix's values: every nonzero counts as an interaction{even}. "
            f"Set a threshold with {option('min_rating')}."
        )
    return rows
