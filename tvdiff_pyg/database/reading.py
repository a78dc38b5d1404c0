"""A table's or a query's rows, as a stream of Arrow batches."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from tvdiff_pyg.database.address import without_password
from tvdiff_pyg.database.connection import explaining, transaction

_BATCH_ROWS = 2**16
# A SQLite column may hold values of any type, and the driver would go by its first rows.
_SQLITE_TEXT = "CASE typeof({0}) WHEN 'blob' THEN hex({0}) ELSE coalesce(CAST({0} AS TEXT), '') END"


@contextmanager
def read_rows(address: str, table: str, query: str) -> Iterator[pa.RecordBatchReader]:
    """Read the query, or else the table, in a transaction that cannot write."""
    failure = f"Cannot read {without_password(address)}"
    with transaction(address, writes=False) as database:
        with explaining(failure):
            rows = query.rstrip("; \r\n") if query else f"SELECT * FROM {database.table(table)}"
            found = database.execute(f"SELECT * FROM ({rows}\n) AS q LIMIT 0").fetch_arrow_table()
            names = [f"c{at}" for at in range(found.num_columns)]  # A join may repeat a name.
            if database.is_postgres:
                cells = list(map(_postgres_cell, names, found.schema))
            else:
                cells = [_SQLITE_TEXT.format(name) for name in names]
                options = {"adbc.sqlite.query.batch_rows": str(_BATCH_ROWS)}
                database.cursor.adbc_statement.set_options(**options)
            stream = database.execute(
                f"WITH tvdiff_rows({', '.join(names)}) AS ({rows}\n) "
                f"SELECT {', '.join(cells)} FROM tvdiff_rows"
            ).fetch_record_batch()
        schema = pa.schema(zip(found.column_names, stream.schema.types, strict=True))

        def batches() -> Iterator[pa.RecordBatch]:
            with explaining(failure):
                for batch in stream:
                    yield pa.record_batch(batch.columns, schema=schema)

        yield pa.RecordBatchReader.from_batches(schema, batches())


def _postgres_cell(name: str, column: pa.Field) -> str:
    """Text for the types that the driver would give in PostgreSQL's own bytes, such as a UUID."""
    if (column.metadata or {}).get(b"POSTGRESQL:type") == b"money":
        return f"{name}::numeric::text"  # It would come in cents.
    is_list = pa.types.is_list(column.type)
    kind = column.type.value_type if is_list else column.type
    is_opaque = isinstance(kind, pa.BaseExtensionType) or pa.types.is_binary(kind)
    return f"{name}::text{'[]' * is_list}" if is_opaque or pa.types.is_interval(kind) else name
