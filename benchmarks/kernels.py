"""The sparse product's kernels, and DegreeNormConv's input formats, at Gowalla's shape.

The product is items x users times a dense table. Each kernel gets its own format ready-made, and
is checked against the first before it is timed. torch-sparse is measured where it is installed.
With --compile, the layer is also timed under torch.compile, which needs a C++ compiler or Triton.
"""

import warnings
from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import EdgeIndex
from torch_geometric.typing import WITH_TORCH_SPARSE, SparseTensor

from benchmarks.common import (
    GOWALLA,
    Work,
    duration,
    long_tailed_graph,
    median_seconds,
    parser_for,
    print_heading,
    print_row,
)
from tvdiff_pyg.hardware import describe_device, resolve_device
from tvdiff_pyg.nn import DegreeNormConv, SparseMatrix

Product = Callable[[Tensor], Tensor]


def kernels(matrix: SparseMatrix) -> dict[str, Product]:
    csr = matrix.layout.csr(matrix.value)
    index = EdgeIndex(matrix.edge_index, sparse_size=matrix.shape, sort_order="row").fill_cache_()
    bags = {"offsets": matrix.layout.rowptr[:-1], "per_sample_weights": matrix.value}
    products: dict[str, Product] = {
        "SparseMatrix (ours)": lambda x: matrix @ x,
        "torch CSR @": lambda x: csr @ x,
        "torch.sparse.mm, reduce=sum": lambda x: torch.sparse.mm(csr, x, "sum"),
        "embedding_bag": lambda x: functional.embedding_bag(matrix.col, x, mode="sum", **bags),
        "EdgeIndex.matmul": lambda x: index.matmul(x, matrix.value),
    }
    if WITH_TORCH_SPARSE:
        tensor = SparseTensor.from_edge_index(matrix.edge_index, matrix.value, matrix.shape)
        products["torch_sparse"] = tensor.fill_cache_().matmul
    return products


def layers(graph: SparseMatrix, cached: bool, compiled: bool) -> dict[str, Product]:
    edges, adj_t = graph.edge_index, graph.t()
    csr = adj_t.layout.csr(adj_t.value)
    formats = {
        "edge_index": edges,
        "EdgeIndex": EdgeIndex(edges, sparse_size=graph.shape, sort_order="row"),
        "torch CSR": csr,
        "torch COO": csr.to_sparse_coo(),
    }
    if WITH_TORCH_SPARSE:
        formats["SparseTensor"] = SparseTensor.from_edge_index(edges.flip(0), None, adj_t.shape)

    def layer(adjacency: Tensor, compiled: bool = False) -> Product:
        conv = DegreeNormConv(cached=cached)
        if compiled:
            conv.compile(fullgraph=True)
        return lambda x: conv((x, None), adjacency, size=graph.shape)

    products = {name: layer(adjacency) for name, adjacency in formats.items()}
    if compiled:
        products["edge_index, compiled"] = layer(edges, compiled=True)
    return products


def compare(
    title: str, products: Mapping[str, Product], graph: SparseMatrix, width: int, repeats: int
) -> None:
    """One table, in which each time is also a multiple of the first row's."""
    x = torch.randn(graph.shape[0], width, device=graph.device, requires_grad=True)
    upstream = torch.randn(graph.shape[1], width, device=graph.device)

    def passes(product: Product) -> tuple[Work, Work]:
        return lambda: product(x.detach()), lambda: torch.autograd.grad(product(x), x, upstream)

    works, refusals = {}, {}
    expected = [work() for work in passes(next(iter(products.values())))]
    for name, product in products.items():
        try:
            results = [work() for work in passes(product)]
        except RuntimeError as error:  # Not every kernel exists on every device.
            refusals[name] = str(error).split(".")[0][:80]
            continue
        torch.testing.assert_close(results, expected, atol=1e-3, rtol=1e-3)
        works[name] = passes(product)

    times = median_seconds([w for pair in works.values() for w in pair], graph.device, repeats)
    print()
    print_heading(f"{title}, width {width}", "Forward", "Forward and backward")
    for name, *pair in zip(works, times[::2], times[1::2], strict=True):
        against = zip(pair, times[:2], strict=True)
        print_row(name, *(f"{duration(time)} ({time / first:.2f}x)" for time, first in against))
    for name, reason in refusals.items():
        print_row(name, f"does not run: {reason}", "")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="timed repeats of each kernel")
    parser.add_argument("--scale", type=float, default=1, help="a multiple of Gowalla's size")
    parser.add_argument("--widths", type=int, nargs="+", default=[64, 1000], help="of the table")
    parser.add_argument("--compile", action="store_true", help="also time the compiled layer")
    arguments = parser.parse_args()

    warnings.filterwarnings("ignore", "Sparse")
    torch.manual_seed(0)
    device = resolve_device(arguments.device)
    graph = long_tailed_graph(*(round(count * arguments.scale) for count in GOWALLA)).to(device)
    print(f"{graph.nnz:,} pairs, on {describe_device(device)}, PyTorch {torch.__version__}")
    if not WITH_TORCH_SPARSE:
        print("torch-sparse is not installed. `.ci/lowest FOLDER` makes an environment with it.")
    tables = {
        "Kernel": kernels(graph.normalized(0.5, 0.5).t()),
        "DegreeNormConv, cached": layers(graph, cached=True, compiled=arguments.compile),
        "DegreeNormConv, not cached": layers(graph, cached=False, compiled=arguments.compile),
    }
    for width in arguments.widths:
        torch.compiler.reset()  # Each width is compiled anew, and torch limits recompilations.
        for title, products in tables.items():
            compare(title, products, graph, width, arguments.repeats)


if __name__ == "__main__":
    main()
