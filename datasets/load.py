"""From any source to a graph."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scipy.sparse import issparse
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets import memory
from tvdiff_pyg.datasets.benchmarks import DATASETS
from tvdiff_pyg.datasets.catalogue import Catalogue, GraphCatalogue, read_catalogue
from tvdiff_pyg.datasets.demo import Demo
from tvdiff_pyg.datasets.files.reader import InteractionReader
from tvdiff_pyg.datasets.files.sources import read_files
from tvdiff_pyg.datasets.files.table import Table, listed
from tvdiff_pyg.datasets.files.typed import arrow_table
from tvdiff_pyg.datasets.graph import LoadedData
from tvdiff_pyg.datasets.prepare import column_warnings, prepare
from tvdiff_pyg.datasets.rows import Rows
from tvdiff_pyg.datasets.sequences import read_attributes, read_sequences
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.benchmarks import BENCHMARKS, DEMO
from tvdiff_pyg.settings.data import CATALOGUE_SETTINGS

_TEXT = {"layout", "sep", "header", "skip_rows", "sheet"}
_ALSO_FOR_TITLES = {"encoding", "quotes", "escape"}
_COLUMNS = {
    *("user_col", "item_col", "time_col", "rating_col", "event_col", "event_weights"),
    *("time_format", "decimal", "item_sep"),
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
    settings = settings or DataSettings()
    names = _names(source)
    if len(names) == 1 and names[0] in (DEMO, *BENCHMARKS):
        return _load_built_in(names[0], settings)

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
    else:
        settings.refuse(["attributes"], f"There are no attributes in {name}")
    return prepare(name, rows, test, settings, _catalogue(settings, rows, own))


def read_source(
    source: Any, settings: DataSettings, expect_adjacency: bool = False
) -> tuple[str, Rows, Rows | None]:
    """The name, the rows and any test rows of files or of data in memory."""
    paths = [Path(name).expanduser() for name in _names(source)]
    if not paths:
        return _read_object(source, settings)
    name = str(paths[0]) if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    rows = read_files(name, paths, settings, expect_adjacency)
    rows.notes += column_warnings(rows)
    return name, rows, _read_test_file(settings, rows.is_adjacency)


def load_catalogue(
    settings: DataSettings, item_ids: list[str], kinds: Mapping[str, str] | None = None
) -> Catalogue:
    """The catalogue file of the settings, which must describe some of these items."""
    catalogue = read_catalogue(Path(str(settings.items)).expanduser(), settings, kinds)
    if item_ids and set(catalogue.ids).isdisjoint(item_ids):
        raise DataError(
            f"{settings.items} shares no id with the pairs: it has {listed(catalogue.ids, 3)}, and "
            f"they have {listed(item_ids, 3)}. Check {option('items_id_col')}, and how the "
            "ids are spelled."
        )
    return catalogue


def _names(source: Any) -> list[Any]:
    """The names or paths that a source consists of. Data in memory has none."""
    parts = list(source) if isinstance(source, list | tuple) else [source]
    return parts if all(isinstance(part, str | os.PathLike) for part in parts) else []


def _load_built_in(name: str, settings: DataSettings) -> LoadedData:
    if name != DEMO and BENCHMARKS[name].sequences:
        return _load_sequences(name, settings)
    _refuse_all_but(set() if name == DEMO else {"ordered"}, name, settings)
    if name == DEMO:
        graph, dropped = Demo()[0], {}
    else:
        dataset = DATASETS[name]()
        graph = dataset.in_file_order() if settings.ordered else dataset[0]
        unseen = dataset.dropped_test_pairs
        dropped = {"test: unseen user or item": unseen} if unseen else {}
    if not (settings.ordered or settings.items):
        return LoadedData(graph, dropped=dropped, settings=settings)
    rows, test = memory.graph_interactions(graph, settings)
    rows.dropped.update(dropped)
    return prepare(name, rows, test, settings, _catalogue(settings, rows))


def _load_sequences(name: str, settings: DataSettings) -> LoadedData:
    splitting = {"items": {"split", "test_share"}, "leave-last-out": {"split"}}
    _refuse_all_but({"ordered", "attributes", *splitting.get(settings.split, ())}, name, settings)
    in_order = {"ordered": True} if settings.split == "items" else {"split": "leave-last-out"}
    settings = settings.model_copy(update=in_order)
    rows, own = read_sequences(name), read_attributes(name) if settings.attributes else None
    return prepare(name, rows, None, settings, _catalogue(settings, rows, own))


def _refuse_all_but(allowed: set[str], name: str, settings: DataSettings) -> None:
    fixed = DataSettings.model_fields.keys() - {*allowed, *CATALOGUE_SETTINGS, "split_seed"}
    for_the_catalogue = {*_ALSO_FOR_TITLES, "decimal"} if settings.items else set()
    settings.refuse(fixed - for_the_catalogue, f"{name} comes prepared, with its own test pairs")


def _catalogue(
    settings: DataSettings, rows: Rows, own: Catalogue | None = None
) -> Catalogue | None:
    """The catalogue file, together with the source's ``own`` features."""
    if not settings.items:
        return own
    catalogue = load_catalogue(settings, rows.item_ids)
    return own.joined(catalogue) if own else catalogue


def _read_object(source: Any, settings: DataSettings) -> tuple[str, Rows, Rows | None]:
    # Options that describe a file are welcome as long as there is one for them to describe.
    has_side_file = settings.titles or settings.items
    for_files = set() if settings.test else _TEXT if has_side_file else _TEXT | _ALSO_FOR_TITLES
    for_tables = set() if settings.test else _COLUMNS - {"decimal"} if settings.items else _COLUMNS
    for_tables = for_tables if settings.titles else {*for_tables, "title_col"}
    not_for_frames = for_files - {"layout"} if settings.layout == "wide" else for_files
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
        with arrow_table(name, source) as table:
            rows = _read_table(table, settings)
    else:
        raise DataError(
            f"Cannot read a {type(source).__name__}. Give a benchmark's name, a path or a list of "
            "paths, a pandas, polars or Arrow table, a SciPy sparse matrix or HeteroData."
        )
    return name, rows, _read_test_file(settings) if test is None else test


def _read_table(table: Table, settings: DataSettings) -> Rows:
    reader = InteractionReader(table.name, settings)
    reader.add(table)
    rows = reader.finish()
    rows.notes += column_warnings(rows)
    return rows


def _read_test_file(settings: DataSettings, expect_adjacency: bool = False) -> Rows | None:
    if not settings.test:
        return None
    path = Path(settings.test).expanduser()
    settings = settings.model_copy(update=dict.fromkeys(("title_col", "time_col", "weight_col")))
    return read_files(str(path), [path], settings, expect_adjacency)
