"""Files that list users or items."""

from pathlib import Path

from tvdiff_pyg.datasets.files.columns import ITEM, USER, Role
from tvdiff_pyg.datasets.files.dialect import find_header, split_lines
from tvdiff_pyg.datasets.files.lines import Lines
from tvdiff_pyg.datasets.files.opening import open_file
from tvdiff_pyg.datasets.files.progress import Progress
from tvdiff_pyg.datasets.files.table import clean
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings


def read_users(path: Path, known: list[str], encoding: str) -> list[str]:
    if users := _read_ids(path, USER, set(known), encoding):
        return users
    raise DataError(f"{path} lists no users. Write one id on each line.")


def read_items(path: Path, known: list[str], encoding: str) -> list[str]:
    return _read_ids(path, ITEM, set(known), encoding)


def _read_ids(path: Path, role: Role, known: set[str], encoding: str) -> list[str]:
    """One id on each line, or a table whose header names the role's column."""
    with open_file(path.expanduser()) as file:
        lines = [line for line in Lines(path, file, encoding, Progress()) if line.strip()]
        if lines and clean(lines[0]) not in known and (header := find_header(lines[0], role)):
            sep, at = header
            rows = split_lines(lines[1:], sep, DataSettings(), strict=False)
            return [row[at] for row in rows if len(row) > at and row[at].strip()]
    return [id_ if id_ in known else _unquoted(id_) for id_ in map(clean, lines)]


def _unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"') if text[0] == text[-1] == '"' else text
