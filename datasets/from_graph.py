"""A user's ``HeteroData`` as a source: its edges, and its items' features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets.catalogue.features import Catalogue, rows_of, standardized
from tvdiff_pyg.datasets.files.advice import random_split_flatters
from tvdiff_pyg.datasets.files.table import as_cells
from tvdiff_pyg.datasets.files.times import as_seconds
from tvdiff_pyg.datasets.files.values import Floats, single_precision
from tvdiff_pyg.datasets.meaning import judge
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions.edge_types import interaction_type
from tvdiff_pyg.interactions.features import ItemFeatures
from tvdiff_pyg.interactions.sorting import Mask
from tvdiff_pyg.options import option
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.data import OFF
from tvdiff_pyg.text import clean

_LARGEST_FEATURE = 10  # A column of years or prices would saturate the layer that reads it.


class GraphCatalogue(Catalogue):
    """The features that a graph already has. Only a column of large numbers is rescaled."""

    def __init__(self, graph: HeteroData, features: ItemFeatures, item_ids: list[str]) -> None:
        super().__init__(item_ids.copy())
        numbers = features.numbers.copy()
        for column in np.flatnonzero(np.abs(numbers).max(0) > _LARGEST_FEATURE):
            numbers[:, [column]] = standardized(numbers[:, column].astype(np.float64))
        self._features, count = replace(features, numbers=numbers), features.token_weights.shape[1]
        named = graph["token"].get("ids") if "token" in graph.node_types else None
        self._tokens = list(map(str, range(count) if named is None else named))

    def describe(
        self, item_ids: Sequence[str], tokens: Sequence[str] = ()
    ) -> tuple[ItemFeatures, dict[str, Any]]:
        rows, own = rows_of(item_ids, self.ids), self._features
        return ItemFeatures(own.token_weights[rows], own.numbers[rows]), {"tokens": self._tokens}


def graph_catalogue(
    data: HeteroData, settings: DataSettings, rows: SourceRows
) -> GraphCatalogue | None:
    """The items' features. Unless they were asked for, unfit ones are passed over with a note."""
    if not settings.attributes and (settings.items or "attributes" in settings.model_fields_set):
        return None
    settings.refuse(["items"], f"With {option('attributes', True)}, the graph is the catalogue")
    items, count = interaction_type(data, settings.edge_type)[2], len(rows.item_ids)
    x = data[items].get("x") if items in data.node_types else None
    is_sized = items in data.node_types and (x is not None or "num_nodes" in data[items])
    if x is not None and x.shape == (count, count) and _is_identity(x):
        fault = f"data[{items!r}].x only tells the items apart"
    elif not (features := ItemFeatures.of(data, items) if is_sized else None):
        if not settings.attributes:
            return None
        fault = f"the graph has no matrix data[{items!r}].x, nor {(items, 'has', 'token')} edges"
    elif len(features.numbers) != count:
        fault = f"data[{items!r}].x does not have one row for each item"
    elif not all(np.isfinite(a).all() for a in (features.numbers, features.token_weights.data)):
        fault = "they hold a number that is not finite"
    else:
        return GraphCatalogue(data, features, rows.item_ids)
    if settings.attributes:
        raise DataError(f"Cannot use the items' features: {fault}.")
    rows.notes.append(f"Left out the items' features: {fault}.")
    return None


def graph_interactions(
    data: HeteroData, settings: DataSettings
) -> tuple[SourceRows, SourceRows | None]:
    """The edges, and the test pairs if ``edge_label_index`` has any. The graph is left as it is."""
    edge_type = interaction_type(data, settings.edge_type)
    edges = data[edge_type]
    users, _, items = edge_type
    indices = {
        name: _checked(edges[name], name)
        for name in ("edge_index", "edge_label_index")
        if name in edges
    }
    highest = np.concatenate(list(indices.values()), axis=1).max(axis=1, initial=-1)
    user_ids, item_ids = _ids(data, users, highest[0]), _ids(data, items, highest[1])

    rows = SourceRows.of(user_ids, item_ids, indices["edge_index"], numbered=True)
    if items in data.node_types and "titles" in data[items]:
        if len(data[items].titles) != len(item_ids):
            raise DataError(f"data[{items!r}].titles must have one title for each node.")
        rows.titles = dict(zip(item_ids, map(str, data[items].titles), strict=True))
    if settings.is_ordered and "time" in edges:
        rows.set(timestamp=_edge_times(edges, "time", len(rows)))
    name = settings.order_col or next((key for key in ("order", "order_id") if key in edges), OFF)
    if name != OFF:
        _edge_values(edges, name, len(rows))
        orders, places = np.unique(edges[name].long().numpy(force=True), return_inverse=True)
        rows.order_ids = [*map(str, orders.tolist())]
        rows.set(order_key=places.astype(np.int32))

    test = None
    if (test_pairs := indices.get("edge_label_index")) is not None and test_pairs.size:
        test = SourceRows.of(user_ids.copy(), item_ids.copy(), test_pairs, numbered=True)
        if settings.is_ordered and "edge_label_time" in edges:
            test.set(timestamp=_edge_times(edges, "edge_label_time", len(test)))
        if _has_labels(edges, len(test)):
            judge(test, *_marks(edges, "edge_label", len(test), settings.min_rating))
    # Where there are labelled pairs, edge_label is theirs.
    _judge_edges(rows, edges, settings, test is None and _has_labels(edges, len(rows)))
    if test is not None and not settings.repeats and test.rows.among(rows.rows).all():
        rows.notes.append("edge_label_index has no positive beyond the edges, so it is no test.")
        test = None
    if test is None and "time" in edges and not settings.is_ordered and settings.splits_at_random:
        rows.notes.append(random_split_flatters("the graph's times"))
    return rows, test


def _judge_edges(rows: SourceRows, edges: Any, settings: DataSettings, is_labelled: bool) -> None:
    void: dict[str, Mask] = {}
    unwanted: dict[str, Mask] = {}
    if is_labelled or (settings.min_rating is not None and "rating" in edges):
        name = "edge_label" if is_labelled else "rating"
        void, unwanted = _marks(edges, name, len(rows), settings.min_rating)
    else:
        settings.refuse(["min_rating"], "The graph's edges have no edge_label and no rating")
    if column := settings.weight_col:
        weights = single_precision(_edge_values(edges, column, len(rows)), f"the graph's {column}")
        rows.set(weight=np.abs(weights))
        void |= {"no weight": np.isnan(weights), "weight of 0": weights == 0}
        unwanted |= {"negative weight": weights < 0}
    judge(rows, void, unwanted)


def _has_labels(edges: Any, count: int) -> bool:
    return "edge_label" in edges and edges.edge_label.shape in ((count,), (count, 1))


def _marks(
    edges: Any, name: str, count: int, least: float | None
) -> tuple[dict[str, Mask], dict[str, Mask]]:
    """Which pairs are void, and which unwanted, by their labels."""
    labels = _edge_values(edges, name, count)
    void = {"no rating": np.isnan(labels)}
    if least is None:
        return void | {"negative example": labels <= 0}, {}
    # A rating of 0.7 in float32 is below 0.7 in float64.
    return void, {f"rating below {least:g}": labels.astype(np.float32) < np.float32(least)}


def _is_identity(x: Tensor) -> bool:
    """Whether a square matrix has one entry in each row, as PyG's stand-in for features has."""
    values = x if x.layout == torch.strided else x.to_sparse_csr().values()
    return int(values.count_nonzero()) == len(x)


def _edge_values(edges: Any, name: str, count: int) -> Floats:
    if name not in edges or edges[name].shape not in ((count,), (count, 1)):
        raise DataError(f"The graph's {name} must have one value for each edge.")
    values: Floats = edges[name].double().flatten().numpy(force=True)
    return values


def _edge_times(edges: Any, name: str, count: int) -> Floats:
    return as_seconds(_edge_values(edges, name, count), f"the graph's {name}")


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
