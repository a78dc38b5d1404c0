"""From any source to a graph."""

import os
from typing import Any

from scipy.sparse import issparse
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets import memory
from tvdiff_pyg.datasets.catalogue.tensors import GraphCatalogue
from tvdiff_pyg.datasets.files.reader import InteractionReader
from tvdiff_pyg.datasets.files.table import Table
from tvdiff_pyg.datasets.files.typed import arrow_table
from tvdiff_pyg.datasets.graph import LoadedData, as_loaded
from tvdiff_pyg.datasets.named import (
    ALSO_FOR_TITLES,
    built_in_name,
    prepare_built_in,
    prepare_with_catalogue,
    read_paths,
    read_test_file,
)
from tvdiff_pyg.datasets.prepare import Prepared, column_warnings
from tvdiff_pyg.datasets.rows import Rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings

_TEXT = {"layout", "sep", "header", "skip_rows", "sheet"}
_COLUMNS = {
    *("user_col", "item_col", "time_col", "rating_col", "event_col", "event_weights"),
    *("time_format", "decimal", "item_sep", "missing_ids"),
}
_SPLIT = {"split", "test_share", "test_from", "fold", "test"}


def load_data(
    source: Any, settings: DataSettings | None = None, prefer_time: bool = False
) -> LoadedData:
    """Read, filter and split interactions.

    Args:
        source: A benchmark's name or ``"demo"``; a file, a folder, a glob pattern or a list of
            them; a pandas, polars or Arrow table; a SciPy sparse matrix of users by items; or
            ``HeteroData``.
        settings: How to read and prepare it. One that cannot apply to the source is refused.
        prefer_time: If the source has times, split by them unless the settings name a split,
            and keep them even if nothing is held out.
    """
    return as_loaded(_prepare_source(source, settings or DataSettings(), prefer_time))


def read_source(
    source: Any, settings: DataSettings, expect_adjacency: bool = False
) -> tuple[str, Rows, Rows | None]:
    """The name, the rows and any test rows of files or of data in memory."""
    if names := _names(source):
        return read_paths(names, settings, expect_adjacency)
    return _read_object(source, settings)


def _prepare_source(source: Any, settings: DataSettings, prefer_time: bool) -> Prepared:
    if name := built_in_name(_names(source)):
        return prepare_built_in(name, settings)

    is_open = "split" not in settings.model_fields_set and not settings.test
    seeks_times = prefer_time and (is_open or settings.split == "none")
    reading = settings.model_copy(update={"ordered": True}) if seeks_times else settings
    name, rows, test = read_source(source, reading)
    if seeks_times and rows.times is not None:
        by_time = is_open and test is None
        settings = settings.model_copy(update={"split": "time"}) if by_time else reading
    own = None
    if isinstance(source, HeteroData) and settings.attributes:
        settings.refuse(["items"], f"With {option('attributes', True)}, the graph is the catalogue")
        own = GraphCatalogue(source, rows.item_ids)
    return prepare_with_catalogue(name, rows, test, settings, own)


def _names(source: Any) -> list[Any]:
    """The names or paths that a source consists of. Data in memory has none."""
    parts = list(source) if isinstance(source, list | tuple) else [source]
    return parts if all(isinstance(part, str | os.PathLike) for part in parts) else []


def _read_object(source: Any, settings: DataSettings) -> tuple[str, Rows, Rows | None]:
    # Options that describe a file are welcome as long as there is one for them to describe.
    has_side_file = settings.titles or settings.items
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
            {*for_files, *for_tables, "weight_col"}, "A matrix is not a file or a table"
        )
        rows = memory.matrix_interactions(source, settings)
    elif isinstance(source, HeteroData):
        name = "the graph"
        settings.refuse({*for_files, *for_tables, "min_rating"}, "A graph is not a file or a table")
        rows, test = memory.graph_interactions(source, settings)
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
    return name, rows, read_test_file(settings) if test is None else test


def _read_table(table: Table, settings: DataSettings) -> Rows:
    reader = InteractionReader(table.name, settings)
    reader.add(table)
    rows = reader.finish()
    rows.notes += column_warnings(rows)
    return rows
