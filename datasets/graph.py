"""The ``HeteroData`` form that all data takes."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.datasets.catalogue.tensors import add_features, as_features
from tvdiff_pyg.datasets.cutting import Parts
from tvdiff_pyg.datasets.prepare import Prepared
from tvdiff_pyg.datasets.rows import Rows
from tvdiff_pyg.interactions import Interactions, ItemFeatures
from tvdiff_pyg.runs.manifest import Inferred
from tvdiff_pyg.settings import DataSettings

RATES = ("user", "rates", "item")
RATED_BY = ("item", "rev_rates", "user")


@dataclass(frozen=True)
class LoadedData:
    """A graph, and an account of how it came from its source."""

    data: HeteroData
    test_is_history: bool = False
    """Whether the test pairs were split off the source itself, so that serving counts them seen."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Rows that were left out, by reason."""
    notes: list[str] = field(default_factory=list)
    """What the user should know of how the source was read."""
    settings: DataSettings = field(default_factory=DataSettings)
    """The settings in effect. Loading the source with them gives the same result."""
    rows: tuple[Interactions, Interactions] | None = None
    """The training and test rows, where they hold more than the graph's edges."""
    catalogue: dict[str, list[list[str]]] = field(default_factory=dict)
    """By column of the catalogue, each item's values as text. Vectors are left out."""
    inferred: Inferred = field(default_factory=Inferred)
    """What reading worked out by itself, so that a later file can be read alike."""
    numbers: dict[str, list[float | None]] = field(default_factory=dict)
    """The catalogue's columns of numbers, as they were written."""
    unavailable: list[int] = field(default_factory=list)
    """The items that the catalogue marks as not available."""

    @cached_property
    def train(self) -> Interactions:
        """The training rows. With order, weights or repeats, a pair may come several times.

        In ordered data, the users and items with a training row or a catalogue row have the lowest
        numbers, unless the source is a graph or a matrix, whose nodes keep their own.
        """
        return self.rows[0] if self.rows else Interactions.of(self.data)

    @cached_property
    def test(self) -> Interactions:
        """The test rows, among which may be later repeats of training pairs."""
        if self.rows:
            return self.rows[1]
        edges = self.data[RATES]
        time = edges.get("edge_label_time")
        return replace(self.train, edge_index=edges.edge_label_index, time=time, edge_weight=None)


def build_graph(
    user_ids: list[str],
    item_ids: list[str],
    train: Tensor,
    test: Tensor | None = None,
    titles: list[str] | None = None,
) -> HeteroData:
    """Assemble a graph from distinct ``[2, pairs]`` row numbers into the two lists of ids."""
    data = HeteroData()
    for node_type, ids in (("user", user_ids), ("item", item_ids)):
        data[node_type].num_nodes = len(ids)
        data[node_type].ids = ids
    if titles is not None:
        data["item"].titles = titles
    data[RATES].edge_index = train
    data[RATES].edge_label_index = torch.empty(2, 0, dtype=torch.long) if test is None else test
    data[RATED_BY].edge_index = train.flip(0)
    return data


def as_loaded(prepared: Prepared) -> LoadedData:
    """The same data in tensors, which share their memory with it."""
    for part in prepared.rows or ():  # first, so that no narrow copy is held beside the graph
        _index(part)
    graph, settings = pairs_graph(prepared.pairs, prepared.titles), prepared.settings
    arrays, features, rows = prepared.features, None, None
    if arrays:
        features = as_features(arrays)
        add_features(graph, features, arrays.tokens)
    if prepared.rows:
        train, test = (as_interactions(part, features, settings) for part in prepared.rows)
        rows = (train, test)
    return LoadedData(
        graph,
        prepared.test_is_history,
        prepared.dropped,
        prepared.notes,
        settings,
        rows,
        arrays.values if arrays else {},
        prepared.inferred,
        arrays.numbers if arrays else {},
        arrays.unavailable if arrays else [],
    )


def pairs_graph(pairs: Parts, titles: list[str] | None = None) -> HeteroData:
    train, test = pairs
    graph = build_graph(train.user_ids, train.item_ids, _index(train), _index(test), titles)
    for edges in (graph[RATES], graph[RATED_BY]):
        edges.time, edges.edge_weight = _floats(train.times), _floats(train.weights)
    graph[RATES].edge_label_time = _floats(test.times)
    return graph


def as_interactions(
    rows: Rows, features: ItemFeatures | None, settings: DataSettings
) -> Interactions:
    return Interactions(
        _index(rows),
        (len(rows.user_ids), len(rows.item_ids)),
        _floats(rows.times),
        _floats(rows.weights),
        ordered=settings.is_ordered,
        repeats=settings.repeats,
        features=features,
    )


def _floats(values: NDArray[np.floating] | None) -> Tensor | None:
    return None if values is None else torch.from_numpy(values)


def _index(rows: Rows) -> Tensor:
    rows.pairs = np.ascontiguousarray(rows.pairs, dtype=np.int64)  # which frees the narrow copy
    return torch.from_numpy(rows.pairs)
