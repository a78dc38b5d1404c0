"""A catalogue from a file, through the one table reader."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from tvdiff_pyg.database.address import is_database
from tvdiff_pyg.datasets.catalogue import cells
from tvdiff_pyg.datasets.catalogue.availability import availability_columns, unavailable_rows
from tvdiff_pyg.datasets.catalogue.cells import Kind
from tvdiff_pyg.datasets.catalogue.features import Catalogue
from tvdiff_pyg.datasets.files.columns import (
    CATALOGUE_HEADING,
    CATALOGUE_ITEM,
    ITEM,
    TITLE,
    Keys,
    Role,
    choose,
    label,
    matches,
)
from tvdiff_pyg.datasets.files.distinct import TextColumn
from tvdiff_pyg.datasets.files.ids import MISSING, IdColumn
from tvdiff_pyg.datasets.files.opening import open_table, read_side_file
from tvdiff_pyg.datasets.files.table import Integers, Table
from tvdiff_pyg.datasets.files.values import Floats, free_text
from tvdiff_pyg.datasets.from_database import database_table
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import counted, listed, quoted

_SETTINGS: dict[Kind, str] = {
    "text": "text_cols",
    "category": "category_cols",
    "list": "list_cols",
    "number": "number_cols",
    "vector": "vector_col",
}


@dataclass
class _Items:
    """For each column, a cell for each id, in the order of the file."""

    ids: list[str]
    columns: list[list[str]]
    row_numbers: list[int]
    places: Integers
    """Where each stands among the file's rows of data."""
    rows_read: int


def read_catalogue(
    path: Path, settings: DataSettings, kinds: Mapping[str, str] | None = None
) -> Catalogue:
    """Read the columns that the settings name, or with none named, all of them.

    With an earlier catalogue's ``kinds``, exactly its columns are read, and as they were then.
    """
    advice = (
        "Save the catalogue as a table under a header, and name its column of ids with "
        f"{option('items_id_col')}."
    )
    return read_side_file(partial(_read, path, settings, kinds), settings, advice)


def _read(
    path: Path, settings: DataSettings, known: Mapping[str, str] | None, reading: DataSettings
) -> Catalogue:
    keys: Keys = {CATALOGUE_HEADING: settings.items_id_col}
    if not settings.item_vectors:  # with them, a column of ids is enough
        keys[TITLE] = None
    if is_database(address := str(settings.items)):
        source = database_table(address, settings.items_table, settings.items_query, "items_")
    else:
        settings.refuse(("items_table", "items_query"), f"{path} is not a database")
        source = open_table(path, reading, keys)
    with source as table:
        if table.layout != "table":
            raise DataError(f"{path} is not a table of item ids and their features.")
        id_at = _id_column(table, settings)
        stock = availability_columns(table, settings.available_col)
        if known is None:
            kinds = _feature_columns(table, id_at, settings)
        else:
            kinds = _known_columns(table, known, stock, settings)
        kinds |= {at: kinds.get(at) or "availability" for at in stock}
        items = _read_items(table, id_at, list(kinds), settings)

    catalogue = Catalogue(items.ids)
    sources = [f"ids from {label(table, id_at)}"]
    for at, (position, given) in enumerate(kinds.items()):
        name, texts = table.columns[position], items.columns[at]
        kind = catalogue.kinds[name] = given or cells.guess_kind(name, texts, settings.list_sep)
        where = f"{label(table, position)} of {path}"
        is_wordy = not given and kind not in ("number", "vector")
        if is_wordy and (odd := cells.odd_one_out(texts)) is not None:
            table.notes.append(
                f"Most of {label(table, position)} is numbers, but row {items.row_numbers[odd]:,} "
                f"has {quoted(texts[odd])}, so none is read as one. Mend it if they are amounts."
            )
        if kind == "number":
            catalogue.numbers[name] = cells.read_numbers(
                texts, items.row_numbers, where, settings.decimal, table.sep
            )
        if position in stock:
            marked = unavailable_rows(texts, items.row_numbers, where)
            catalogue.unavailable.update(items.ids[row] for row in marked)
        if kind == "vector":
            catalogue.add_vectors(name, cells.read_vectors(texts, items.row_numbers, where))
        elif kind == "list":
            catalogue.values[name] = cells.split_lists(texts, settings.list_sep)
        else:
            catalogue.values[name] = [[text] if text else [] for text in texts]
        noun = kind if kind in ("text", "availability") else f"a {kind}"
        sources.append(f"{noun} from {label(table, position)}")
    if settings.item_vectors:
        vectors = _read_array(Path(settings.item_vectors).expanduser(), path, items.rows_read)
        catalogue.add_vectors("", vectors[items.places])
        sources.append(f"a vector from {settings.item_vectors}")

    catalogue.notes.append(
        f"Read {counted(len(items.ids), 'item')} in {path}: {', '.join(sources)}."
    )
    if catalogue.unavailable:
        catalogue.notes.append(
            f"It marks {counted(len(catalogue.unavailable), 'item')} as not available."
        )
    dropped = (f"Dropped {counted(rows, 'row')}: {why}." for why, rows in (+table.dropped).items())
    catalogue.notes += [f"Catalogue: {note}" for note in (*table.notes, *dropped)]
    return catalogue


def _id_column(table: Table, settings: DataSettings) -> int:
    name = settings.items_id_col
    if name is None and table.has_header and settings.item_col:
        name = settings.item_col if matches(table.columns, ITEM, settings.item_col) else None
    return choose(table, {CATALOGUE_ITEM: name})[CATALOGUE_ITEM]


def _feature_columns(table: Table, id_at: int, settings: DataSettings) -> dict[int, Kind | None]:
    """The positions to read, each with its kind if the settings give one."""
    kinds: dict[int, Kind | None] = {}
    for kind, setting in _SETTINGS.items():
        role = Role(f"{kind} features", setting)
        for name in _names(getattr(settings, setting), table):
            position = choose(table, {role: name})[role]
            if (other := kinds.setdefault(position, kind)) not in (None, kind):
                raise DataError(
                    f"In {table.name}, {label(table, position)} is named by both "
                    f"{option(_SETTINGS[other or kind])} and {role.flag}. Give it one kind."
                )
    if not kinds:  # a column with no name is the index that pandas writes
        kinds = {at: None for at, name in enumerate(table.columns) if name and at != id_at}
    for at in matches(table.columns, TITLE)[:1]:
        if at != id_at:
            kinds.setdefault(at, "title")  # it is shown, though it is no feature
    names = [table.columns[at] for at in kinds]
    if twice := next((name for at, name in enumerate(names) if name in names[:at]), None):
        raise DataError(f"{table.name} has two columns called {quoted(twice)}. Rename one.")
    if not kinds and not settings.item_vectors:
        raise DataError(f"{table.name} has only ids, and nothing that describes the items.")
    return kinds


def _known_columns(
    table: Table, kinds: Mapping[str, str], stock: list[int], settings: DataSettings
) -> dict[int, Kind | None]:
    """A list of stock needs none of the features, but must not forget a column of availability."""
    others = {name for at, name in enumerate(table.columns) if at not in stock}
    if settings.available_col:
        kinds = {name: kind for name, kind in kinds.items() if kind != "availability"}
    if stock and not settings.item_vectors and others.isdisjoint(kinds):
        kinds = {name: kind for name, kind in kinds.items() if kind == "availability"}
    if absent := [name for name in kinds if name not in table.columns]:
        raise DataError(
            f"{table.name} lacks {listed(absent)}, which the run's catalogue had. Its columns are "
            f"{listed(table.columns)}. Export the same columns, or train afresh."
        )
    return {table.columns.index(name): cast(Kind, kind) for name, kind in kinds.items()}


def _names(given: str | None, table: Table) -> list[str]:
    """Names with commas between them, unless the commas are part of one name."""
    if given in table.columns:
        return [given]
    return [name.strip() for name in (given or "").split(",") if name.strip()]


def _read_items(table: Table, id_at: int, positions: list[int], settings: DataSettings) -> _Items:
    id_column = IdColumn(f"{label(table, id_at)} of {table.name}", settings.nulls)
    columns, blocks = [TextColumn() for _ in positions], [np.empty(0, int)]
    for block in table.read([id_at, *positions]):
        blocks.append(block.row_numbers)
        for column, column_cells in zip([id_column, *columns], block.columns, strict=True):
            column.add(block.row_numbers, column_cells)
    (ids, numbers), row_numbers = id_column.finish(), np.concatenate(blocks)
    if not ids:
        raise DataError(f"{table.name} has no rows of items.")
    rows = np.flatnonzero(numbers != MISSING)
    table.dropped["no id"] += len(numbers) - len(rows)
    places = rows[np.unique(numbers[rows], return_index=True)[1]]
    items = _Items(ids, [], row_numbers[places].tolist(), places, len(numbers))
    for position, column in zip(positions, columns, strict=True):
        texts = np.array(list(map(free_text, column.texts)), object)[column.codes()]
        firsts = texts[places]
        for row in rows[texts[rows] != firsts[numbers[rows]]]:
            item = numbers[row]
            if settings.items_keep != "first":
                raise DataError(
                    f"The id {quoted(ids[item])} is repeated in {table.name}, and "
                    f"{label(table, position)} has {quoted(firsts[item])} in row "
                    f"{items.row_numbers[item]:,} but {quoted(texts[row])} in row "
                    f"{row_numbers[row]:,}. Mend it, or use {option('items_keep', 'first')}."
                )
            firsts[item] = firsts[item] or texts[row]
        items.columns.append(firsts.tolist())
    return items


def _read_array(path: Path, catalogue: Path, rows: int) -> Floats:
    try:
        with path.open("rb") as file:
            vectors = np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(
            f"Cannot read {path}: {cause}. Save an array of numbers with numpy.save."
        ) from None
    if vectors.ndim != 2 or len(vectors) != rows or vectors.dtype.kind not in "fiub":
        raise DataError(
            f"{path} must hold a row of numbers for each of the {counted(rows, 'row')} of "
            f"{catalogue}, but it has the shape {vectors.shape} and the type {vectors.dtype}."
        )
    if len(bad := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
        raise DataError(f"Row {bad[0] + 1:,} of {path} holds a number that is not finite.")
    return vectors.astype(np.float64)
