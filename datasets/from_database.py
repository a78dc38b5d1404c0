"""Interactions or a catalogue from a database, through the one table reader."""

from collections.abc import Iterator
from contextlib import contextmanager

from tvdiff_pyg.database.address import without_password
from tvdiff_pyg.database.reading import read_rows
from tvdiff_pyg.datasets.files.reader import InteractionReader
from tvdiff_pyg.datasets.files.table import Table
from tvdiff_pyg.datasets.files.typed import arrow_table
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings


def read_database(address: str, settings: DataSettings) -> SourceRows:
    settings.refuse(("sep", "header", "skip_rows", "sheet"), "A database is not a file")
    with database_table(address, settings.table, settings.query) as table:
        reader = InteractionReader(table.name, settings)
        reader.add(table)
    return reader.finish()


@contextmanager
def database_table(
    address: str, table: str | None, query: str | None, prefix: str = ""
) -> Iterator[Table]:
    """``prefix`` stands before the names of the settings ``table`` and ``query``."""
    name = without_password(address)
    if not (table or query):
        raise SettingsError(
            f"{name} is a database. Say what to read from it, with {option(f'{prefix}table')} or "
            f"{option(f'{prefix}query')}."
        )
    with read_rows(address, table or "", query or "") as rows:
        yield arrow_table(name, rows)
