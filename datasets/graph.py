"""The ``HeteroData`` view of loaded rows."""

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from tvdiff_pyg.interactions import Interactions
from tvdiff_pyg.interactions.edge_types import HAS_TOKEN
from tvdiff_pyg.interactions.edge_types import RATES as RATES
from tvdiff_pyg.runs.manifest import Ids

RATED_BY = ("item", "rev_rates", "user")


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


def as_graph(ids: Ids, train: Interactions, test: Interactions) -> HeteroData:
    """From distinct pairs, with their times, their weights and the items' features."""
    graph = build_graph(ids.users, ids.items, train.edge_index, test.edge_index, ids.titles)
    for edges in (graph[RATES], graph[RATED_BY]):
        edges.time, edges.edge_weight = train.time, train.edge_weight
    graph[RATES].edge_label_time = test.time
    if features := train.features:
        graph["token"].num_nodes, graph["token"].ids = features.tokens.shape[1], ids.tokens
        graph[HAS_TOKEN].edge_index = features.tokens.edge_index
        graph[HAS_TOKEN].edge_weight = features.tokens.value
        if features.vectors.size(1):
            graph["item"].x = features.vectors
    return graph
