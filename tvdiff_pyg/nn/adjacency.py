"""From a graph in any of PyG's forms to its degree-normalised adjacency matrix."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.typing import Adj, SparseTensor

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.sparse.matrix import SparseMatrix, degree_power


class Adjacency(NamedTuple):
    """All that the matrix depends on. ``size`` and ``powers`` are (source, target) pairs."""

    edge_index: Adj
    edge_weight: Tensor | None
    source_degree: Tensor | None
    target_degree: Tensor | None
    size: tuple[int, int]
    powers: tuple[float, float]
    reverse: bool = False
    """Whether the edges are given from target to source."""

    def tensors(self) -> tuple[Adj, Tensor | None, Tensor | None, Tensor | None]:
        return self.edge_index, self.edge_weight, self.source_degree, self.target_degree

    def requires_grad(self) -> bool:
        """Whether each pass needs the matrix anew, for its own autograd graph."""
        return any(
            part.requires_grad() if isinstance(part, SparseTensor) else part.requires_grad
            for part in self.tensors()
            if part is not None
        )

    def is_inference(self) -> bool:
        """Whether the matrix would be an inference tensor, or comes from one, with no version."""
        return torch.is_inference_mode_enabled() or any(
            isinstance(part, Tensor) and part.is_inference() for part in self.tensors()
        )

    def normalized(self, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Checked ``[source, target]`` pairs in the caller's order, and their final weights."""
        edges, weight = self._weighted_edges(dtype)
        normalized = weight
        for side, degree in enumerate((self.source_degree, self.target_degree)):
            if power := self.powers[side]:
                if degree is None:
                    degree = weight.new_zeros(self.size[side]).scatter_add(0, edges[side], weight)
                scale = degree_power(degree.to(weight.dtype), -power)
                normalized = normalized * scale.index_select(0, edges[side])
        return edges, normalized

    def matrix(self, dtype: torch.dtype, with_transpose: bool = False) -> SparseMatrix:
        """The normalised ``[targets, sources]`` matrix."""
        edges, weight = self.normalized(dtype)
        sort = SparseMatrix.with_transpose if with_transpose else SparseMatrix.from_entries
        return sort(edges[1], edges[0], (self.size[1], self.size[0]), weight)

    def _weighted_edges(self, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        graph, value = self.edge_index, None
        if isinstance(graph, SparseTensor):
            target, source, value = graph.coo()
            edges = torch.stack([source, target])
        elif graph.layout != torch.strided:
            coo = graph.to_sparse_coo().coalesce()
            edges, value = coo.indices().flip(0), coo.values()
        else:
            edges = graph.as_tensor() if isinstance(graph, EdgeIndex) else graph
        edges = (edges.flip(0) if self.reverse else edges).long()
        if torch.compiler.is_dynamo_compiling():
            edges = _checked_copy(edges, *self.size)
        else:
            _require_within(edges, *self.size)
        weight = edges.new_ones(edges.size(1), dtype=torch.promote_types(dtype, torch.float32))
        for factor in (value, self.edge_weight):
            if factor is not None:
                weight = weight * factor.view(-1)
        return edges, weight


def _require_within(edges: Tensor, sources: int, targets: int) -> None:
    """The sparse kernels check no bounds."""
    if edges.numel() == 0:
        return
    for nodes, count in zip(edges, (sources, targets), strict=True):
        least, most = nodes.aminmax()
        if least < 0 or most >= count:
            raise SettingsError(
                f"An edge lies outside the {sources} sources and {targets} targets."
            )


@torch.library.custom_op("tvdiff_pyg::checked_edges", mutates_args=())
def _checked_copy(edges: Tensor, sources: int, targets: int) -> Tensor:
    """The compiler would drop a check that returns nothing, or run it after the edges are used."""
    _require_within(edges, sources, targets)
    return edges.clone(memory_format=torch.contiguous_format)


@_checked_copy.register_fake
def _(edges: Tensor, sources: int, targets: int) -> Tensor:
    return edges.new_empty(edges.shape)
