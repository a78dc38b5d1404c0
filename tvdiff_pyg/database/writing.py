"""Replacing a table in one transaction."""

import secrets
from collections.abc import Iterable

import pyarrow as pa

from tvdiff_pyg.database.address import without_password
from tvdiff_pyg.database.connection import Transaction, explaining, identifier, transaction
from tvdiff_pyg.text import quoted

_POSTGRES_COLUMNS = """
    SELECT attname::text, '::' || format_type(atttypid, -1) FROM pg_attribute
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped"""
_SQLITE_COLUMNS = "SELECT name, '' FROM pragma_table_info(?)"


def write_table(address: str, table: str, schema: pa.Schema, batches: Iterable[pa.Table]) -> None:
    """Readers see the old rows until all the new ones are there, and a failure changes nothing.

    The rows wait in a temporary table, so that nothing is locked while they are computed.
    """
    failure = f"Cannot write the table {quoted(table)} of {without_password(address)}"
    with (
        transaction(address, writes=True) as database,
        explaining(failure, " Any earlier table is unchanged."),
    ):
        waiting = f"tvdiff_{secrets.token_hex(6)}"
        database.cursor.adbc_ingest(waiting, schema.empty_table(), temporary=True)
        for batch in batches:
            database.cursor.adbc_ingest(waiting, batch, mode="append", temporary=True)
        database.commit()
        _replace(database, table, waiting, schema.names)
        database.commit()


def _replace(database: Transaction, table: str, waiting: str, columns: list[str]) -> None:
    """A table that has the columns is refilled, and so keeps its indexes, grants and views."""
    target = database.table(table)
    lookup = (_POSTGRES_COLUMNS, target) if database.is_postgres else (_SQLITE_COLUMNS, table)
    casts = dict(database.execute(*lookup).fetchall())
    database.commit()  # SQLite waits for another writer only if it has read nothing itself.
    if not casts.keys() >= {*columns}:
        database.execute(f"DROP TABLE IF EXISTS {target}")
        database.execute(f"CREATE TABLE {target} AS SELECT * FROM {waiting}")
        return
    if database.is_postgres:  # Or two writers would each add their rows. Readers are not held up.
        database.execute(f"LOCK TABLE {target} IN EXCLUSIVE MODE")
    names = ", ".join(map(identifier, columns))
    values = ", ".join(identifier(name) + casts[name] for name in columns)
    database.execute(f"DELETE FROM {target}")
    database.execute(f"INSERT INTO {target} ({names}) SELECT {values} FROM {waiting}")
