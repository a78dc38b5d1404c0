"""The ``HeteroData`` form that all data takes."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.interactions import Interactions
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
