"""Where rows go, and in which format."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

from tvdiff_pyg.database.address import is_database, without_password
from tvdiff_pyg.errors import ServingError, SettingsError
from tvdiff_pyg.options import option
from tvdiff_pyg.runs.atomic import replacing
from tvdiff_pyg.serving import formats
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import quoted

_BY_SUFFIX = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".txt": "table",
}
_QUERIED = re.compile(r"\b(?:from|join)\s+([\w.]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Output:
    """A file, or else a stream, and the format to write to it."""

    path: Path | None
    format: str
    escape_formulas: bool

    @classmethod
    def choose(
        cls,
        path: str | Path | None,
        format: str | None,
        escape_formulas: bool,
        table: str | None = None,
    ) -> "Output | DatabaseOutput":
        """By default a file's suffix gives the format, and a stream gets a table."""
        if table is not None or (path is not None and is_database(str(path))):
            return DatabaseOutput.choose(path, format, table)
        if path is None:
            if format == "parquet":
                raise SettingsError(f"Parquet is not text: name its file with {option('output')}.")
            return cls(None, format or "table", escape_formulas)
        path = Path(path).expanduser()
        if path.is_dir():
            raise SettingsError(f"{path} is a folder. Give {option('output')} the name of a file.")
        format = format or _BY_SUFFIX.get(path.suffix.lower())
        if format is None:
            raise SettingsError(
                f"Cannot tell a format from the name {path.name}. End it with "
                f"{', '.join(_BY_SUFFIX)}, or give {option('format')}."
            )
        return cls(path, format, escape_formulas)

    def write(self, rows: formats.OutputRows, columns: Sequence[str], stream: TextIO) -> None:
        """An old file stays until the new one is whole."""
        if self.path is None:
            self._write_text(stream, columns, rows)
            stream.flush()
            return
        with staged(self.path) as path:
            if self.format == "parquet":
                formats.write_parquet(path, columns, rows)
            else:
                with path.open("w", encoding="utf-8", newline="") as file:
                    self._write_text(file, columns, rows)

    def _write_text(self, file: TextIO, columns: Sequence[str], rows: formats.OutputRows) -> None:
        if self.format == "csv":
            formats.write_csv(file, columns, rows, self.escape_formulas)
        elif self.format == "jsonl":
            formats.write_jsonl(file, columns, rows)
        else:
            formats.write_table(file, columns, rows)


@dataclass(frozen=True)
class DatabaseOutput:
    """A table to replace."""

    address: str
    table: str

    @classmethod
    def choose(cls, path: str | Path | None, format: str | None, table: str | None) -> Self:
        if path is None:
            raise SettingsError(f"{option('table')} needs a database: give {option('output')}.")
        address = without_password(str(path))
        if not table:
            raise SettingsError(f"{address} is a database. Name its table with {option('table')}.")
        if format:
            raise SettingsError(f"A database has no format: leave out {option('format')}.")
        if Path(address).suffix.lower() in _BY_SUFFIX and not is_database(address):
            raise SettingsError(f"{address} is not a database: leave out {option('table')}.")
        return cls(address, table)

    def write(self, rows: formats.OutputRows, columns: Sequence[str], _: TextIO) -> None:
        formats.write_database(self.address, self.table, columns, rows)


def require_no_source(table: str | None, data: DataSettings) -> None:
    """One slip of ``--table`` must not replace a shop's orders with its lists."""
    queried = _QUERIED.findall(f"{data.query} {data.items_query}".replace('"', ""))
    sources = filter(None, (data.table, data.items_table, *queried))
    if table and _bare(table) in map(_bare, sources):
        raise SettingsError(
            f"The run's data came from a table called {quoted(table)}, which would be replaced. "
            f"Give {option('table')} another name."
        )


def _bare(table: str) -> str:
    return table.lower().removeprefix("public.")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Where to write, so that any old file stays until the new one is whole."""
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        yield path
        return
    target = path.resolve()  # Nor must a link.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as partial:
            partial.touch()
            if target.exists():
                shutil.copymode(target, partial)
            yield partial
    except OSError as error:
        raise ServingError(
            f"Cannot write {path}: {error.strerror or error}. Any earlier file there is unchanged."
        ) from None
