"""Files that list users, items, or pairs of the two."""

from contextlib import suppress
from pathlib import Path

from tvdiff_pyg.datasets.files.advice import LayoutError
from tvdiff_pyg.datasets.files.columns import ITEM, USER, Role, choose
from tvdiff_pyg.datasets.files.dialect import find_header, split_lines
from tvdiff_pyg.datasets.files.lines import read_text
from tvdiff_pyg.datasets.files.opening import open_file, open_table
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import clean


def read_users(path: Path, known: list[str], encoding: str) -> list[str]:
    if users := _read_ids(path, USER, set(known), encoding):
        return users
    raise DataError(f"{path} lists no users. Write one id on each line.")


def read_items(path: Path, known: list[str], encoding: str) -> list[str]:
    return _read_ids(path, ITEM, set(known), encoding)


def read_pairs(path: Path, users: list[str], settings: DataSettings) -> list[tuple[str, str]]:
    """A table of users and items. It has no header if it starts with one of these users."""
    path = path.expanduser()
    try:
        return _read_pairs(path, settings)
    except DataError as error:
        with suppress(DataError):
            pairs = _read_pairs(path, settings.model_copy(update={"header": False}))
            if pairs and clean(pairs[0][0]) in users:
                return pairs
        if isinstance(error, LayoutError):  # Its advice names flags that only training has.
            advice = "Save the pairs as a table under the header user,item."
            raise DataError(f"{error.cause} {advice}") from None
        raise


def _read_pairs(path: Path, settings: DataSettings) -> list[tuple[str, str]]:
    keys = {USER: settings.user_col, ITEM: settings.item_col}
    with open_table(path, settings, keys) as table:
        columns = choose(table, keys)
        if max(columns.values()) >= len(table.columns):
            raise DataError(f"{path} is not a table of users and items.")
        blocks = table.read(list(columns.values()))
        cells = ((users.to_pylist(), items.to_pylist()) for _, (users, items) in blocks)
        return [pair for users, items in cells for pair in zip(users, items, strict=True)]


def _read_ids(path: Path, role: Role, known: set[str], encoding: str) -> list[str]:
    """One id on each line, or a table whose header names the role's column."""
    with open_file(path.expanduser()) as file:
        text = "".join(read_text(path, file, encoding))
        lines = [line for line in text.split("\n") if line.strip()]
        if lines and clean(lines[0]) not in known and (header := find_header(lines[0], role)):
            sep, at = header
            rows = split_lines(lines[1:], sep, DataSettings(), strict=False)
            return [row[at] for row in rows if len(row) > at and row[at].strip()]
    return [id_ if id_ in known else _unquoted(id_) for id_ in map(clean, lines)]


def _unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"') if text[0] == text[-1] == '"' else text
