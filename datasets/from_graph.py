"""A user's ``HeteroData`` as a source: its edges, and its items' features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets.catalogue.features import Catalogue, rows_of
from tvdiff_pyg.datasets.files.advice import random_split_flatters
from tvdiff_pyg.datasets.files.table import as_cells
from tvdiff_pyg.datasets.files.times import as_seconds
from tvdiff_pyg.datasets.files.values import Floats, single_precision
from tvdiff_pyg.datasets.meaning import judge
from tvdiff_pyg.datasets.rows import SourceRows
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions.features import HAS_TOKEN, ItemFeatures
from tvdiff_pyg.interactions.log import RATES
from tvdiff_pyg.settings import DataSettings
from tvdiff_pyg.settings.data import OFF
from tvdiff_pyg.text import clean


class GraphCatalogue(Catalogue):
    """The features that a graph already has, taken as they are."""

    def __init__(self, graph: HeteroData, item_ids: list[str]) -> None:
        x = graph["item"].get("x") if "item" in graph.node_types else None
        if x is not None and (x.dim() != 2 or len(x) != len(item_ids)):
            raise DataError("data['item'].x must have one row of numbers for each item.")
        features = ItemFeatures.of(graph) if "item" in graph.node_types else None
        if features is None:
            raise DataError(f"The graph has neither data['item'].x nor {HAS_TOKEN} edges.")
        if not all(np.isfinite(a).all() for a in (features.numbers, features.token_weights.data)):
            raise DataError("The graph's item features hold a number that is not finite.")
        super().__init__(item_ids.copy())
        self._features, count = features, features.token_weights.shape[1]
        named = graph["token"].get("ids") if "token" in graph.node_types else None
        self._tokens = list(map(str, range(count) if named is None else named))

    def describe(
        self, item_ids: Sequence[str], tokens: Sequence[str] = ()
    ) -> tuple[ItemFeatures, dict[str, Any]]:
        rows, own = rows_of(item_ids, self.ids), self._features
        return ItemFeatures(own.token_weights[rows], own.numbers[rows]), {"tokens": self._tokens}


def graph_interactions(
    data: HeteroData, settings: DataSettings
) -> tuple[SourceRows, SourceRows | None]:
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
    if column := settings.weight_col:
        weights = single_precision(_edge_values(edges, column, len(rows)), f"the graph's {column}")
        rows.set(weight=np.abs(weights))
        void = {"no weight": np.isnan(weights), "weight of 0": weights == 0}
        judge(rows, void, {"negative weight": weights < 0})

    test_pairs = indices.get("edge_label_index")
    if test_pairs is None or not test_pairs.size:
        if "time" in edges and not settings.is_ordered and settings.splits_at_random:
            rows.notes.append(random_split_flatters("the graph's times"))
        return rows, None
    test = SourceRows.of(user_ids.copy(), item_ids.copy(), test_pairs, numbered=True)
    if settings.is_ordered and "edge_label_time" in edges:
        test.set(timestamp=_edge_times(edges, "edge_label_time", len(test)))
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
