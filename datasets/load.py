"""From any source to a graph."""

import os
from pathlib import Path
from typing import Any

from scipy.sparse import issparse
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets import memory
from tvdiff_pyg.datasets.benchmarks import DATASETS
from tvdiff_pyg.datasets.demo import Demo
from tvdiff_pyg.datasets.files.rows import InteractionReader
from tvdiff_pyg.datasets.files.sources import read_files
from tvdiff_pyg.datasets.files.table import Table
from tvdiff_pyg.datasets.files.typed import arrow_table
from tvdiff_pyg.datasets.graph import LoadedData
from tvdiff_pyg.datasets.interactions import Interactions
from tvdiff_pyg.datasets.prepare import column_warnings, prepare
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.benchmarks import DEMO

_TEXT = {"layout", "sep", "header", "skip_rows", "sheet"}
_ALSO_FOR_TITLES = {"encoding", "quotes", "escape"}
_COLUMNS = {"user_col", "item_col", "time_col", "rating_col", "time_format", "decimal", "item_sep"}
_SPLIT = {"split", "test_share", "test"}


def load_data(source: Any, settings: DataSettings | None = None) -> LoadedData:
    """Read, filter and split interactions.

    Args:
        source: A benchmark's name or ``"demo"``; a file, a folder, a glob pattern or a list of
            them; a pandas, polars or Arrow table; a SciPy sparse matrix of users by items; or
            ``HeteroData``.
        settings: How to read and prepare it. One that cannot apply to the source is refused.
    """
    settings = settings or DataSettings()
    parts = source if isinstance(source, list | tuple) else [source]
    if parts and all(isinstance(part, str | os.PathLike) for part in parts):
        if len(parts) == 1 and parts[0] in (DEMO, *DATASETS):
            return _load_built_in(parts[0], settings)
        return _load_files([Path(part).expanduser() for part in parts], settings)
    return _load_object(source, settings)


def _load_built_in(name: str, settings: DataSettings) -> LoadedData:
    fixed = DataSettings.model_fields.keys() - {"split_seed"}
    settings.refuse(fixed, f"{name} comes prepared, with its own test pairs")
    if name == DEMO:
        return LoadedData(Demo()[0])
    dataset = DATASETS[name]()
    unseen = dataset.dropped_test_pairs
    return LoadedData(dataset[0], dropped={"test: unseen user or item": unseen} if unseen else {})


def _load_files(paths: list[Path], settings: DataSettings) -> LoadedData:
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    rows = read_files(name, paths, settings)
    rows.notes += column_warnings(rows)
    return prepare(name, rows, _read_test_file(settings, rows.is_adjacency), settings)


def _load_object(source: Any, settings: DataSettings) -> LoadedData:
    # Options that describe a file are welcome as long as there is one for them to describe.
    for_files = set() if settings.test else _TEXT if settings.titles else _TEXT | _ALSO_FOR_TITLES
    for_tables = set() if settings.test else _COLUMNS
    for_tables = for_tables if settings.titles else {*for_tables, "title_col"}
    not_for_frames = for_files - {"layout"} if settings.layout == "wide" else for_files
    source, test = memory.collected(source), None
    if memory.is_frame(source):
        name = "the DataFrame"
        settings.refuse(not_for_frames, "A DataFrame is not a file")
        rows = _read_table(memory.frame_table(source, settings.layout == "wide"), settings)
    elif issparse(source):
        name = "the matrix"
        settings.refuse(for_files | for_tables, "A matrix is not a file or a table")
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
        with arrow_table(name, source) as table:
            rows = _read_table(table, settings)
    else:
        raise DataError(
            f"Cannot read a {type(source).__name__}. Give a benchmark's name, a path or a list of "
            "paths, a pandas, polars or Arrow table, a SciPy sparse matrix or HeteroData."
        )
    return prepare(name, rows, _read_test_file(settings) if test is None else test, settings)


def _read_table(table: Table, settings: DataSettings) -> Interactions:
    reader = InteractionReader(table.name, settings)
    reader.add(table)
    rows = reader.finish()
    rows.notes += column_warnings(rows)
    return rows


def _read_test_file(settings: DataSettings, expect_adjacency: bool = False) -> Interactions | None:
    if not settings.test:
        return None
    path = Path(settings.test).expanduser()
    settings = settings.model_copy(update={"title_col": None, "time_col": None})
    return read_files(str(path), [path], settings, expect_adjacency)
