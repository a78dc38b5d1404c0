"""Parquet files and Arrow streams, through DuckDB."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from tvdiff_pyg.datasets.files.cells import as_texts
from tvdiff_pyg.datasets.files.progress import Progress
from tvdiff_pyg.datasets.files.table import ARROW_ROWS, BLOCK_ROWS, Block, Table, block_rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import quoted

_NOT_FOR_PARQUET = ("sep", "header", "quotes", "escape", "skip_rows", "sheet")
_NESTED = ("list", "array", "struct", "map")
_AS_TEXT = {
    "float": "CASE WHEN NOT isnan({0}) THEN {0}::VARCHAR END",
    "double": "CASE WHEN NOT isnan({0}) THEN {0}::VARCHAR END",
    "decimal": r"regexp_replace({0}::VARCHAR, '\.0*$|(\.\d*[1-9])0+$', '\1')",
    "blob": (
        "CASE WHEN {0} IS NOT NULL THEN coalesce(try(decode({0})), "
        "error('a column of type binary holds bytes that are not UTF-8 text')) END"
    ),
}
_MOST_DECIMAL_DIGITS = 38
"""DuckDB reads wider decimals as floats."""


@contextmanager
def parquet_table(
    name: str, paths: list[Path], settings: DataSettings, progress: Progress
) -> Iterator[Table]:
    """The files as one table. Unless ``name`` is the file itself, ``key=value`` folders count."""
    settings.refuse(_NOT_FOR_PARQUET, f"{name} is Parquet")
    files = [glob.escape(str(path.absolute())) for path in paths]
    with _database(f"{name} as Parquet", "Export it again, with ids as text.") as database:
        # A query with parameters is not streamed.
        database.execute("SET VARIABLE files = ?", [files])
        schemas = database.execute(
            "SELECT name, count(DISTINCT file_name), max(precision) "
            "FROM parquet_schema(getvariable('files')) GROUP BY name"
        ).fetchall()
        keys = {part.partition("=")[0] for part in paths[0].parent.parts if "=" in part}
        keys -= {column for column, _, _ in schemas}
        # Partitions stay text, since one named 007 is not the number 7.
        hive = "true, hive_types_autocast = false" if keys and name != str(paths[0]) else "false"
        source = (
            f"read_parquet(getvariable('files'), union_by_name = true, hive_partitioning = {hive})"
        )
        table = _table(name, database, source, progress)
        for column, count, digits in schemas:
            if count < len(paths):
                table.unfit_for_ids[column] = f"is missing from {len(paths) - count} of the files"
            elif (digits or 0) > _MOST_DECIMAL_DIGITS:
                table.unfit_for_ids[column] = (
                    f"is a decimal256 of {digits} digits, which would be rounded. Store it as text"
                )
        yield table


@contextmanager
def arrow_table(name: str, source: Any) -> Iterator[Table]:
    """Any object that offers the Arrow C stream, as pyarrow's tables and polars' frames do."""
    with _database(name, "Cast that column to text, or leave it out.") as database:
        database.from_arrow(source.__arrow_c_stream__()).create_view("stream")
        yield _table(name, database, "stream", Progress())


@contextmanager
def _database(name: str, advice: str) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")
            yield database
    except (duckdb.Error, OSError) as error:  # Arrow passes on a late fault as an OSError
        raise DataError(f"Cannot read {name} ({str(error).splitlines()[0]}). {advice}") from None


def _table(
    name: str, database: duckdb.DuckDBPyConnection, source: str, progress: Progress
) -> Table:
    schema = database.execute(f"DESCRIBE FROM {source}").fetchall()
    columns = [column[0] for column in schema]
    kinds = [database.sqltype(column[1]).id for column in schema]

    def as_text(position: int) -> str:
        if kinds[position] in _NESTED and table.allows_lists:
            return f"coalesce(to_json(#{position + 1})::VARCHAR, '')"
        if kinds[position] in _NESTED:
            raise DataError(
                f"Column {quoted(columns[position])} of {name} holds lists or records. Write one "
                "row for each interaction, with plain values."
            )
        text = _AS_TEXT.get(kinds[position], "{0}::VARCHAR").format(f"#{position + 1}")
        return f"coalesce({text}, '')"

    def read(positions: list[int]) -> Iterator[Block]:
        query = database.sql(f"SELECT {', '.join(map(as_text, positions))} FROM {source}")
        first, most = 1, ARROW_ROWS if table.allows_arrow else BLOCK_ROWS
        for batch in query.to_arrow_reader(block_rows(len(positions), most)):
            cells = [pa.chunked_array([column]) for column in batch.columns]
            numbers = range(first, first + len(batch))
            yield Block(numbers, cells if table.allows_arrow else [*map(as_texts, cells)])
            first += len(batch)
            progress.report(name, first - 1)

    table = Table(name, columns, has_header=True, read=read)
    return table
