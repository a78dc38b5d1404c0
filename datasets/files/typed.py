"""Sources whose columns have types: Parquet files, and any stream of Arrow's record batches."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet, types

from tvdiff_pyg.datasets.files.records import as_json
from tvdiff_pyg.datasets.files.table import Block, Cells, Table, as_cells, block_rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.progress import Task
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import quoted

_NOT_FOR_PARQUET = ("sep", "header", "quotes", "escape", "skip_rows", "sheet")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def arrow_table(name: str, source: Any) -> Table:
    """Anything that offers the Arrow C stream: a ``RecordBatchReader``, a table, a polars frame.

    Batches are pulled one at a time, as the table is read.
    """
    with _explaining(name):
        is_reader = isinstance(source, pa.RecordBatchReader)  # whose own errors then pass
        stream = source if is_reader else pa.RecordBatchReader.from_stream(source)

    def batches(positions: list[int]) -> Iterator[list[pa.Array]]:
        size = block_rows(len(positions))
        for batch in stream:
            for start in range(0, len(batch), size):
                yield [batch[at][start : start + size] for at in positions]

    return typed_table(name, stream.schema.names, batches)


def parquet_table(name: str, paths: list[Path], settings: DataSettings) -> Table:
    """The files as one table. Unless ``name`` is the file itself, ``key=value`` folders count."""
    settings.refuse(_NOT_FOR_PARQUET, f"{name} is Parquet")
    stored, folders, total = {}, {}, 0
    for path in paths:
        with _explaining(f"{path} as Parquet"), parquet.ParquetFile(path) as file:
            stored[path], total = file.schema_arrow.names, total + file.metadata.num_rows
        parts = (part.partition("=") for part in path.parent.parts if name != str(path))
        folders[path] = {k: unquote(v).replace(_NO_PARTITION, "") for k, sep, v in parts if sep}
    counts = Counter(c for path in paths for c in dict.fromkeys([*stored[path], *folders[path]]))
    columns = list(counts)

    def batches(positions: list[int]) -> Iterator[list[pa.Array]]:
        wanted = [columns[at] for at in positions]
        for path in paths:
            own = {*stored[path]} & {*wanted}
            with parquet.ParquetFile(path, pre_buffer=False) as file:
                for batch in file.iter_batches(block_rows(len(wanted)), columns=list(own)):
                    yield [
                        batch[c] if c in own else pa.repeat(folders[path].get(c, ""), len(batch))
                        for c in wanted
                    ]

    table = typed_table(name, columns, batches, total)
    for column, count in counts.items():
        if count < len(paths):
            table.unfit_for_ids[column] = f"is missing from {len(paths) - count} of the files"
    return table


def typed_table(
    name: str,
    columns: list[str],
    batches: Callable[[list[int]], Iterable[Iterable[pa.Array]]],
    total: int | None = None,
) -> Table:
    """A table whose ``batches`` hold the arrays at some positions, of any types."""

    def read(positions: list[int]) -> Iterator[Block]:
        rows, task = 0, Task(f"Reading {name}", total)
        with _explaining(name):
            for batch in batches(positions):
                arrays, texts = iter(batch), []
                for at in positions:
                    with _explaining(f"column {quoted(columns[at])} of {name}"):
                        texts.append(as_text(next(arrays)))
                yield Block(np.arange(len(texts[0])) + rows + 1, texts)
                rows += len(texts[0])
                task.reach(rows)
        task.finish()

    return Table(name, columns, has_header=True, read=read)


def as_text(values: pa.Array) -> Cells:
    """Exact text: a whole float with all its digits, a decimal without padding, a list as JSON."""
    kind = values.type
    if types.is_dictionary(kind):
        return as_text(values.dictionary).take(values.indices).fill_null("")
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        entries = values.to_pylist()
        return as_cells(
            [as_json(v if isinstance(v, list | dict | None) else str(v)) for v in entries]
        )
    if types.is_timestamp(kind) and kind.tz:  # as UTC, which needs no database of zones
        texts = pc.binary_join_element_wise(
            values.view(pa.timestamp(kind.unit)).cast("string"), "Z", ""
        )
    else:
        texts = values.cast("string")
    if types.is_floating(kind):
        numbers = values.cast("float64")
        is_whole = pc.and_(pc.equal(pc.trunc(numbers), numbers), pc.less(pc.abs(numbers), 2.0**53))
        texts = pc.if_else(is_whole, numbers.cast("int64", safe=False).cast("string"), texts)
        texts = pc.if_else(pc.is_nan(numbers), "", texts)
    elif types.is_decimal(kind) and kind.scale > 0:
        texts = pc.replace_substring_regex(texts, r"\.0*$|(\.\d*[1-9])0+$|^(0)E-\d+$", r"\1\2")
    return texts.fill_null("")


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        if isinstance(error, UnicodeError) or "UTF8" in cause:
            cause = "it holds bytes that are not UTF-8 text"
        raise DataError(
            f"Cannot read {name} ({cause}). Export it again, with ids as text."
        ) from None
