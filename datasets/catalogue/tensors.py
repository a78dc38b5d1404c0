"""Item features as tensors: for a graph, and from one."""

from collections.abc import Sequence

import torch
from scipy.sparse import csr_array
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets.catalogue.features import Catalogue, ItemArrays, rows_of
from tvdiff_pyg.errors import DataError
from tvdiff_pyg.interactions import ItemFeatures
from tvdiff_pyg.interactions.features import HAS_TOKEN
from tvdiff_pyg.sparse import SparseMatrix


def as_features(arrays: ItemArrays) -> ItemFeatures:
    entries = arrays.weights.sorted_indices().tocoo()
    row, col, value = map(torch.from_numpy, (entries.row, entries.col, entries.data))
    matrix = SparseMatrix.from_entries(row, col, arrays.weights.shape, value.float())
    return ItemFeatures(matrix, torch.from_numpy(arrays.vectors))


def add_features(graph: HeteroData, features: ItemFeatures, tokens: list[str]) -> None:
    """As the edges and the ``x`` that :meth:`ItemFeatures.of` reads."""
    graph["token"].num_nodes, graph["token"].ids = len(tokens), tokens
    graph[HAS_TOKEN].edge_index = features.tokens.edge_index
    graph[HAS_TOKEN].edge_weight = features.tokens.value
    if features.vectors.size(1):
        graph["item"].x = features.vectors


class GraphCatalogue(Catalogue):
    """The features that a graph already has, taken as they are."""

    def __init__(self, graph: HeteroData, item_ids: list[str]) -> None:
        features = ItemFeatures.of(graph) if "item" in graph.node_types else None
        if features is None:
            raise DataError(f"The graph has neither data['item'].x nor {HAS_TOKEN} edges.")
        if features.vectors.dim() != 2 or len(features.vectors) != len(item_ids):
            raise DataError("data['item'].x must have one row of numbers for each item.")
        if not (features.vectors.isfinite().all() and features.tokens.value.isfinite().all()):
            raise DataError("The graph's item features hold a number that is not finite.")
        super().__init__(item_ids.copy())
        self._features = features
        named = graph["token"].get("ids") if "token" in graph.node_types else None
        self._tokens = list(map(str, range(features.tokens.shape[1]) if named is None else named))

    def describe(self, item_ids: Sequence[str], tokens: Sequence[str] = ()) -> ItemArrays:
        rows, matrix = rows_of(item_ids, self.ids), self._features.tokens
        parts = (matrix.value.float(), matrix.col, matrix.layout.rowptr, self._features.vectors)
        value, col, rowptr, vectors = (part.numpy(force=True) for part in parts)
        weights = csr_array((value, col, rowptr), shape=matrix.shape)
        return ItemArrays(weights[rows], vectors[rows], self._tokens, {}, {}, [])
