"""One transaction in a database, and the failures that it can meet."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from typing import Any

import pyarrow as pa

from tvdiff_pyg.database.address import is_server, sqlite_path, with_password, without_password
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.extras import require_extra

# libpq's other complaints are about the address, and quote a piece of it, which may be secret.
_UNREACHED = re.compile(r"(connection to server|could not translate host name).*", re.DOTALL)
# What the driver puts around the database's own words: its status, and the query that it sent.
_WRAPPING = re.compile(
    r"^.*?ERROR: |^.*?(?:query|execute): |(?:\nLINE \d|[Qq]uery was|[Qq]uery:|SQLSTATE).*",
    re.DOTALL,
)
_BUSY_MILLISECONDS = 30_000


class Transaction:
    """Nothing lasts unless :meth:`commit` is called."""

    def __init__(self, cursor: Any, is_postgres: bool) -> None:
        self.cursor, self.is_postgres = cursor, is_postgres

    def execute(self, sql: str, *values: str) -> Any:
        self.cursor.execute(sql, values or None)
        return self.cursor

    def commit(self) -> None:
        self.cursor.connection.commit()

    def table(self, name: str) -> str:
        """A table's name as SQL. What stands before a dot is a schema, if there is such a one."""
        schema, dot, rest = name.partition(".")
        schemas = "SELECT 1 FROM pg_namespace WHERE nspname = $1"
        if dot and self.is_postgres and self.execute(schemas, schema).fetchall():
            return f"{identifier(schema)}.{identifier(rest)}"
        return identifier(name)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def transaction(address: str, writes: bool) -> Iterator[Transaction]:
    is_postgres = is_server(address)
    driver = "adbc_driver_postgresql" if is_postgres else "adbc_driver_sqlite"
    require_extra(driver, "database")
    dbapi = import_module(f"{driver}.dbapi")
    if is_postgres:
        uri = with_password(address)
    else:
        uri = f"{sqlite_path(address).absolute().as_uri()}?mode={'rwc' if writes else 'ro'}"
    try:
        connection = dbapi.connect(uri)
    except dbapi.Error as error:
        if not is_postgres:
            cause = "there is no such file, or this account may not open it"
        elif unreached := _UNREACHED.search(str(error)):
            cause = _one_line(unreached[0])
        else:
            cause = "the address is not valid. In a URI, a password's signs must be percent-encoded"
        raise DataError(f"Cannot open {without_password(address)}: {cause}.") from None
    with closing(connection), connection.cursor() as cursor:
        if not is_postgres:
            cursor.execute(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")
        elif not writes:
            cursor.execute("SET TRANSACTION READ ONLY")
        yield Transaction(cursor, is_postgres)


@contextmanager
def explaining(what: str, then: str = "") -> Iterator[None]:
    """Turn the driver's failure into a :class:`DataError`. Arrow passes on a late one itself."""
    from adbc_driver_manager import Error

    try:
        yield
    except (Error, pa.ArrowException, OSError) as error:
        raise DataError(f"{what}: {_one_line(_WRAPPING.sub('', str(error)))}.{then}") from None


def _one_line(text: str) -> str:
    return " ".join(text.split()).rstrip(" .?")
