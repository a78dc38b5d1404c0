"""Any source's rows: from files, a database or memory."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scipy.sparse import issparse

from tvdiff_pyg.database.address import is_database, without_password
from tvdiff_pyg.datasets import memory
from tvdiff_pyg.datasets.files.reader import InteractionReader
from tvdiff_pyg.datasets.files.sources import read_files
from tvdiff_pyg.datasets.files.table import Table
from tvdiff_pyg.datasets.files.typed import arrow_table
from tvdiff_pyg.datasets.from_database import read_database
from tvdiff_pyg.datasets.orders import resolve_orders
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import listed

ALSO_FOR_TITLES = {"encoding", "quotes", "escape"}
_TEXT = {"layout", "sep", "header", "skip_rows", "sheet"}
_COLUMNS = {
    *("user_col", "item_col", "time_col", "rating_col", "event_col", "event_weights"),
    *("time_format", "decimal", "item_sep", "missing_ids"),
}
_SPLIT = {"split", "test_share", "test_from", "fold", "test"}
_FEW_IDS = 5
_MANY_ROWS = 100


def read_source(
    source: Any, settings: DataSettings, expect_adjacency: bool = False
) -> tuple[str, SourceRows, SourceRows | None]:
    """The name, the rows and any test rows of files, of a database or of data in memory."""
    test = None
    if not is_graph(source):
        settings.refuse(["edge_type"], "Only a HeteroData has edge types")
    if names := names_of(source):
        name, rows = _read_paths(names, settings, expect_adjacency)
    else:
        name, rows, test = _read_object(source, settings)
    resolve_orders(rows, settings)
    if not rows.numbered:
        rows.notes += column_warnings(rows)
    if test is None and settings.test:
        path = Path(settings.test).expanduser()
        own = settings.model_copy(update=dict.fromkeys(("title_col", "time_col", "weight_col")))
        test = read_files(str(path), [path], own, rows.is_adjacency)
        resolve_orders(test, own)
    return name, rows, test


def names_of(source: Any) -> list[Any]:
    """The names or paths that a source consists of. Data in memory has none."""
    parts = list(source) if isinstance(source, list | tuple) else [source]
    return parts if all(isinstance(part, str | os.PathLike) for part in parts) else []


def is_graph(source: Any) -> bool:
    pyg = sys.modules.get("torch_geometric.data")  # whoever has a graph has imported it
    return pyg is not None and isinstance(source, pyg.HeteroData)


def column_warnings(rows: SourceRows) -> list[str]:
    """Signs that the wrong column was read, with which a model would score well and be useless."""
    check = f"Check the columns, and name them with {option('user_col')} and {option('item_col')}."
    warnings = [
        f"Warning: there is only one {noun}, {listed(ids)}. {check}"
        if len(ids) == 1
        else f"Warning: there are only {len(ids)} {noun}s, {listed(ids)}. {check}"
        for noun, ids in (("user", rows.user_ids), ("item", rows.item_ids))
        if len(ids) == 1 or (len(ids) <= _FEW_IDS and len(rows) >= _MANY_ROWS)
    ]
    if not warnings and len(rows.item_ids) == len(rows) > 2:
        warnings.append(
            f"Warning: no item occurs twice. {check} If a cell lists several items, say what "
            f"separates them, as in {option('item_sep', 'space')}."
        )
    elif rows.order_column and len(rows.user_ids) == len(rows) > _MANY_ROWS:
        warnings.append(f"Warning: no user or order has two rows. {check}")
    return warnings


def _read_paths(
    names: Sequence[str], settings: DataSettings, expect_adjacency: bool
) -> tuple[str, SourceRows]:
    names = [without_password(os.fspath(name)) for name in names]
    if len(names) == 1 and is_database(names[0]):
        return names[0], read_database(names[0], settings)
    paths = [Path(name).expanduser() for name in names]
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    settings.refuse(("table", "query"), f"{name} is not a database")
    return name, read_files(name, paths, settings, expect_adjacency)


def _read_object(source: Any, settings: DataSettings) -> tuple[str, SourceRows, SourceRows | None]:
    # Options that describe a file are welcome as long as there is one for them to describe.
    has_side_file = settings.titles or settings.items or settings.orders
    for_files = set() if settings.test else _TEXT if has_side_file else _TEXT | ALSO_FOR_TITLES
    for_tables = set() if settings.test else _COLUMNS - {"decimal"} if settings.items else _COLUMNS
    for_tables = for_tables if settings.titles else {*for_tables, "title_col"}
    not_for_frames = for_files - {"layout"} if settings.layout == "wide" else for_files
    settings.refuse(("table", "query"), "Data in memory is not a database")
    source, test = memory.collected(source), None
    if memory.is_frame(source):
        name = "the DataFrame"
        settings.refuse(not_for_frames, "A DataFrame is not a file")
        rows = _read_table(memory.frame_table(source, settings.layout == "wide"), settings)
    elif issparse(source):
        name = "the matrix"
        settings.refuse(
            {*for_files, *for_tables, "weight_col", "order_col", "orders"},
            "A matrix is not a file or a table",
        )
        rows = memory.matrix_interactions(source, settings)
    elif is_graph(source):
        from tvdiff_pyg.datasets.from_graph import graph_interactions

        name = "the graph"
        settings.refuse({*for_files, *for_tables, "orders"}, "A graph is not a file or a table")
        rows, test = graph_interactions(source, settings)
        if test is not None:
            settings.refuse(_SPLIT, "The graph has its own test pairs, in edge_label_index")
    elif hasattr(source, "__arrow_c_stream__"):
        name = f"the {type(source).__name__}"
        settings.refuse(not_for_frames, f"A {type(source).__name__} is not a file")
        rows = _read_table(arrow_table(name, source), settings)
    else:
        raise DataError(
            f"Cannot read a {type(source).__name__}. Give a benchmark's name, a path or a list of "
            "paths, a pandas, polars or Arrow table, a SciPy sparse matrix or HeteroData."
        )
    return name, rows, test


def _read_table(table: Table, settings: DataSettings) -> SourceRows:
    reader = InteractionReader(table.name, settings)
    reader.add(table)
    return reader.finish()
