"""Sources that are already in memory: a DataFrame, a SciPy matrix, or ``HeteroData``."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets.files.advice import random_split_flatters
from tvdiff_pyg.datasets.files.progress import Progress
from tvdiff_pyg.datasets.files.records import as_json
from tvdiff_pyg.datasets.files.table import Table, as_cells, block_rows
from tvdiff_pyg.datasets.files.times import as_seconds
from tvdiff_pyg.datasets.files.typed import typed_table
from tvdiff_pyg.datasets.files.values import Floats, single_precision
from tvdiff_pyg.datasets.graph import RATES
from tvdiff_pyg.datasets.rows import Rows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.text import clean, counted


def is_frame(source: object) -> bool:
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    return pandas is not None and isinstance(source, pandas.DataFrame)


def collected(source: Any) -> Any:
    """The result of a lazy polars query, and anything else as it is."""
    polars = sys.modules.get("polars")
    return source.collect() if polars and isinstance(source, polars.LazyFrame) else source


def frame_table(frame: Any, is_wide: bool) -> Table:
    """A DataFrame, of which only the wanted columns are converted, a block at a time."""
    if is_wide and (frame.index.name or frame.index.dtype.kind != "i"):
        frame = frame.reset_index(allow_duplicates=True)  # a pivot's users are its index

    def batches(positions: list[int]) -> Iterator[Iterator[pa.Array]]:
        step = block_rows(len(positions))
        for start in range(0, len(frame), step):
            yield (_as_arrow(frame.iloc[start : start + step, at]) for at in positions)

    table = typed_table("the DataFrame", list(map(str, frame.columns)), batches, Progress())
    table.has_header = list(frame.columns) != list(range(frame.shape[1]))
    table.first_row = list(map(str, frame.iloc[0])) if len(frame) else []
    return table


def _as_arrow(values: Any) -> pa.Array:
    """Python's objects are written one by one, since Arrow would force them into one type."""
    is_typed = values.dtype.kind in "biufM"
    with suppress(pa.ArrowException, UnicodeError, TypeError):
        array = pa.array(values, None if is_typed else pa.string())
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    cells = zip(values.tolist(), values.isna().tolist(), strict=True)
    return as_cells(["" if is_gap else _cell_text(cell) for cell, is_gap in cells])


def _cell_text(cell: Any) -> str:
    if isinstance(cell, Decimal):
        digits = f"{cell:f}"
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(cell, list | tuple | set | np.ndarray):
        return as_json([None if entry is None else _cell_text(entry) for entry in cell])
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def matrix_interactions(matrix: Any, settings: DataSettings) -> Rows:
    """Rows are users and columns are items, and their numbers from 0 are the ids."""
    if matrix.ndim != 2:
        raise DataError(f"The matrix must be users by items, not of shape {matrix.shape}.")
    entries = matrix.tocoo()
    user_ids, item_ids = ([str(number) for number in range(size)] for size in entries.shape)
    rows = Rows(user_ids, item_ids, np.stack([entries.row, entries.col]), numbered=True)
    values = entries.data
    rows.drop(values == 0, "stored zero")
    values = values[values != 0]
    if settings.min_rating is not None:
        rows.keep_rated(values, settings.min_rating)
        return rows
    rows.drop(np.isnan(values), "no rating")
    if (values != 1).any():
        negative = int((values < 0).sum())
        even = f", even {counted(negative, 'negative one')}" if negative else ""
        rows.notes.append(
            f"Ignored the matrix's values: every nonzero counts as an interaction{even}. "
            f"Set a threshold with {option('min_rating')}."
        )
    return rows


def graph_interactions(data: HeteroData, settings: DataSettings) -> tuple[Rows, Rows | None]:
    """The edges, and the test pairs if ``edge_label_index`` has any. The graph is left as it is."""
    edge_type = _edge_type(data)
    edges = data[edge_type]
    users, _, items = edge_type
    indices = {
        name: _checked(edges[name], name)
        for name in ("edge_index", "edge_label_index")
        if name in edges
    }
    highest = np.concatenate(list(indices.values()), axis=1).max(axis=1, initial=-1)
    user_ids, item_ids = _ids(data, users, highest[0]), _ids(data, items, highest[1])

    rows = Rows(user_ids, item_ids, indices["edge_index"], numbered=True)
    if items in data.node_types and "titles" in data[items]:
        if len(data[items].titles) != len(item_ids):
            raise DataError(f"data[{items!r}].titles must have one title for each node.")
        rows.titles = dict(zip(item_ids, map(str, data[items].titles), strict=True))
    if settings.is_ordered and "time" in edges:
        rows.times = _edge_times(edges, "time", len(rows))
    if name := settings.weight_col:
        rows.weights = single_precision(_edge_values(edges, name, len(rows)), f"the graph's {name}")

    test_pairs = indices.get("edge_label_index")
    if test_pairs is None or not test_pairs.size:
        if "time" in edges and rows.times is None and settings.splits_at_random:
            rows.notes.append(random_split_flatters("the graph's times"))
        return rows, None
    test = Rows(user_ids.copy(), item_ids.copy(), test_pairs, numbered=True)
    if settings.is_ordered and "edge_label_time" in edges:
        test.times = _edge_times(edges, "edge_label_time", len(test))
    if "edge_label" in edges and edges.edge_label.shape == (len(test),):
        test.drop((edges.edge_label <= 0).numpy(force=True), "negative example")
    return rows, test


def _edge_values(edges: Any, name: str, count: int) -> Floats:
    if name not in edges or edges[name].shape != (count,):
        raise DataError(f"The graph's {name} must have one value for each edge.")
    values: Floats = edges[name].double().numpy(force=True)
    return values


def _edge_times(edges: Any, name: str, count: int) -> Floats:
    return as_seconds(_edge_values(edges, name, count), f"the graph's {name}")


def _edge_type(data: HeteroData) -> tuple[str, str, str]:
    with_edges = [kind for kind in data.edge_types if "edge_index" in data[kind]]
    if RATES in with_edges:
        return RATES
    bipartite = [k for k in with_edges if k[0] != k[2] and not k[1].startswith("rev_")]
    found: list[tuple[str, str, str]] = [k for k in bipartite if k[0] == "user"] or bipartite
    if len(found) != 1:
        raise DataError(
            f"Cannot tell which edges are the interactions among {with_edges}. Store them as "
            f"data[{RATES}].edge_index."
        )
    return found[0]


def _checked(index: Any, name: str) -> Any:
    index = torch.as_tensor(index)
    if index.dim() != 2 or len(index) != 2 or index.is_floating_point() or (index < 0).any():
        raise DataError(f"{name} must hold node numbers from 0, in the shape [2, pairs].")
    return index.numpy(force=True).astype(np.int64)


def _ids(data: HeteroData, node_type: str, highest: int) -> list[str]:
    # Looking up a node type that is absent would add it to the caller's graph.
    nodes = data[node_type] if node_type in data.node_types else {}
    if "ids" in nodes:
        given = nodes["ids"]
        ids = [clean(str(id_)) for id_ in (given.tolist() if hasattr(given, "tolist") else given)]
        if len({*ids} - {""}) < len(ids):
            raise DataError(f"data[{node_type!r}].ids has an empty or a repeated id.")
        if as_cells(ids).to_pylist() != ids:
            raise DataError(f"An id in data[{node_type!r}].ids holds a lone surrogate. Mend it.")
    else:
        is_sized = any(key in nodes for key in ("num_nodes", "x", "node_id"))
        ids = [str(node) for node in range(data[node_type].num_nodes if is_sized else highest + 1)]
    if highest >= len(ids):
        raise DataError(f"An edge names {node_type} {highest}, but there are only {len(ids)}.")
    return ids
