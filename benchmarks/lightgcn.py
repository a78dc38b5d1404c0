"""Our LightGCN and DegreeNormConv against PyG's LightGCN and LGConv, at Gowalla's shape.

    python -m benchmarks.lightgcn [--device cuda] [--steps 5] [--scale 0.1]

The graph is generated, with long-tailed degrees. An epoch's time is extrapolated from a few steps.
The two sides take turns, so that a change in the machine's load reaches both.
"""

import math
import tempfile
from itertools import cycle

import torch
from torch import Tensor
from torch_geometric.nn import LGConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.nn.models import LightGCN as StockLightGCN

from benchmarks.common import GOWALLA, Work, long_tailed_graph, median_seconds, parser_for
from tvdiff_pyg.hardware import describe_device, resolve_device
from tvdiff_pyg.models import LightGCN
from tvdiff_pyg.models.base import adam
from tvdiff_pyg.models.embedding.lightgcn.settings import LightGCNSettings
from tvdiff_pyg.models.memory import free_memory
from tvdiff_pyg.nn import DegreeNormConv, SparseMatrix

SETTINGS = LightGCNSettings(batch_size=2048, hidden=64, layers=3)
EPOCH_TARGET = 3
CONV_TARGET = 5


def stock_step(graph: SparseMatrix, edge_index: Tensor) -> Work:
    """PyG's model on ``edge_index``, with our optimiser and negatives that are not even checked."""
    users, items = graph.shape
    model = StockLightGCN(users + items, SETTINGS.hidden, SETTINGS.layers).to(graph.device)
    optimizer = adam(model.parameters(), SETTINGS.learning_rate)
    batches = cycle(torch.randperm(graph.nnz, device=graph.device).split(SETTINGS.batch_size))

    def step() -> None:
        positive = edge_index[:, next(batches)]
        negative = torch.stack([positive[0], torch.randint_like(positive[1], users, users + items)])
        pairs = torch.cat([positive, negative], dim=1)
        model.recommendation_loss(*model(edge_index, pairs).chunk(2), pairs.flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def compare_epochs(graph: SparseMatrix, edge_index: Tensor, repeats: int) -> None:
    [stage] = LightGCN(graph, SETTINGS).to(graph.device).stages()
    batches = cycle(stage.batches())
    works = [stock_step(graph, edge_index), lambda: stage.step(next(batches)), stage.batches]
    stock, ours, sampling = median_seconds(works, graph.device, repeats)
    steps = math.ceil(graph.nnz / SETTINGS.batch_size)
    report(f"LightGCN epoch of {steps} steps", stock * steps, ours * steps + sampling, EPOCH_TARGET)


def compare_layers(edge_index: Tensor, nodes: int, width: int, repeats: int) -> None:
    device, needed = edge_index.device, 4 * 4 * edge_index.size(1) * width
    if needed > free_memory(device):
        print(f"| Layer, width {width} | not run: LGConv needs about {needed / 1e9:.0f} GB | | | |")
        return
    x = torch.randn(nodes, width, device=device, requires_grad=True)
    upstream = torch.randn_like(x)
    _, weight = gcn_norm(edge_index, None, nodes, add_self_loops=False)

    def both_passes(layer: torch.nn.Module, *weights: Tensor) -> Work:
        return lambda: torch.autograd.grad(layer(x, edge_index, *weights), x, upstream)

    rivals = {
        "normalising at each call": [both_passes(LGConv()), both_passes(DegreeNormConv())],
        "normalised once": [
            both_passes(LGConv(normalize=False), weight),
            both_passes(DegreeNormConv(cached=True)),
        ],
    }
    for name, (stock, ours) in rivals.items():
        torch.testing.assert_close(ours(), stock(), atol=1e-4, rtol=1e-4)
        times = median_seconds([stock, ours], device, repeats)
        report(f"Layer forward and backward, width {width}, {name}", *times, CONV_TARGET)


def report(name: str, stock: float, ours: float, target: int) -> None:
    verdict = "met" if stock / ours >= target else "missed"
    times = f"{stock * 1000:,.1f} ms | {ours * 1000:,.1f} ms"
    print(f"| {name} | {times} | {stock / ours:.1f}x | {target}x, {verdict} |", flush=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--steps", type=int, default=5, help="timed repeats of each side")
    parser.add_argument("--scale", type=float, default=1, help="a multiple of Gowalla's size")
    parser.add_argument("--widths", type=int, nargs="*", default=[64, 1000], help="of the layers")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    device = resolve_device(arguments.device)
    users, items, pairs = (round(count * arguments.scale) for count in GOWALLA)
    graph = long_tailed_graph(users, items, pairs).to(device)
    one_way = torch.stack([graph.row, graph.col + users])
    edge_index = torch.cat([one_way, one_way.flip(0)], dim=1)

    print(f"{users:,} users, {items:,} items, {graph.nnz:,} pairs, on {describe_device(device)}\n")
    print("| | PyG | Ours | Ratio | Target |\n|---|---|---|---|---|")
    compare_epochs(graph, edge_index, arguments.steps)
    for width in arguments.widths:
        compare_layers(edge_index, users + items, width, arguments.steps)


if __name__ == "__main__":
    # PyG writes generated code for LGConv into the temp folder, and never removes it.
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        main()
