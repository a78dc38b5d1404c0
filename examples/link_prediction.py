"""DegreeNormConv inside an ordinary PyG link predictor, trained on sampled subgraphs.

LinkNeighborLoader needs pyg-lib or torch-sparse.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkNeighborLoader
from torch_geometric.metrics import LinkPredRecall
from torch_geometric.nn import HeteroConv

from tvdiff_pyg.datasets import RATES, Demo
from tvdiff_pyg.nn import DegreeNormConv


class Encoder(torch.nn.Module):
    """Each node's embedding, plus its neighbours' and theirs."""

    def __init__(self, data: HeteroData, width: int = 32) -> None:
        super().__init__()
        self.tables = torch.nn.ParameterDict(
            {kind: 0.1 * torch.randn(data[kind].num_nodes, width) for kind in data.node_types}
        )
        self.conv = HeteroConv({kind: DegreeNormConv() for kind in data.edge_types})

    def forward(self, graph: HeteroData) -> dict[str, Tensor]:
        # A subgraph lacks some of its nodes' edges, so the degrees are those of the whole graph.
        degree = {kind: (graph[kind[0]].degree, graph[kind[2]].degree) for kind in graph.edge_types}
        own = {kind: table[graph[kind].n_id] for kind, table in self.tables.items()}
        near = self.conv(own, graph.edge_index_dict, degree_dict=degree)
        far = self.conv(near, graph.edge_index_dict, degree_dict=degree)
        return {kind: own[kind] + near[kind] + far[kind] for kind in own}


def main() -> float:
    torch.manual_seed(0)
    data = Demo()[0]
    seen, held_out = data[RATES].edge_index, data[RATES].pop("edge_label_index")
    for kind, nodes in zip(("user", "item"), seen, strict=True):
        data[kind].n_id = torch.arange(data[kind].num_nodes)
        data[kind].degree = nodes.bincount(minlength=data[kind].num_nodes)
        del data[kind].ids, data[kind].titles  # The loader cannot slice lists of text.

    loader = LinkNeighborLoader(
        data,
        num_neighbors=[-1, -1],
        edge_label_index=RATES,
        neg_sampling="binary",
        batch_size=512,
        shuffle=True,
    )
    model = Encoder(data)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(5):
        for batch in loader:
            x, (users, items) = model(batch), batch[RATES].edge_label_index
            logits = (x["user"][users] * x["item"][items]).sum(1)
            optimizer.zero_grad()
            binary_cross_entropy_with_logits(logits, batch[RATES].edge_label).backward()
            optimizer.step()

    with torch.no_grad():
        x = model(data)
        scores = (x["user"] @ x["item"].t()).index_put(tuple(seen), torch.tensor(-torch.inf))
    recall = LinkPredRecall(k=20)
    recall.update(scores.topk(20).indices, held_out)
    return float(recall.compute())


if __name__ == "__main__":
    print(f"Recall@20: {main():.3f}")
