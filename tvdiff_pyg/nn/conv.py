"""Degree-normalised message passing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size, SparseTensor

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.sparse.matrix import SparseMatrix, degree_power

# The exponents of the source's and the target's degree.
_NORMS = {
    "symmetric": (0.5, 0.5),
    "left": (1.0, 0.0),
    "right": (0.0, 1.0),
    "linkprop": (0.25, 0.5),
    "none": (0.0, 0.0),
}


class DegreeNormConv(MessagePassing):
    r"""One round of message passing with no parameters: TV-Diff's item branch.

    .. math:: \mathbf{x}'_i = \sum_{j \to i} \frac{w_{ji}}{d_j^a \, d_i^b} \mathbf{x}_j

    A source's degree :math:`d_j` sums the weights that leave it, and a target's :math:`d_i` those
    that reach it, so the graph may be bipartite. The sum is one sparse product, with no
    edges x features tensor, except while an explainer masks the messages.

    Args:
        norm: ``"symmetric"`` (a = b = 1/2), ``"left"`` (a = 1), ``"right"`` (b = 1, a mean),
            ``"linkprop"`` (a = 1/4, b = 1/2), ``"none"``, or the pair ``(a, b)``.
        cached: Keep the sorted, normalised graph while the same, unmodified tensors are passed.
            Another graph is noticed and replaces it.

    Shapes:
        - ``x``: ``[nodes, F]``, or ``([sources, F], [targets, *] or None)``
        - ``edge_index``: ``[2, edges]``, an ``EdgeIndex``, or a torch sparse tensor or
          ``SparseTensor`` of ``[targets, sources]``, as everywhere in PyG
        - ``edge_weight``: ``[edges]``. It multiplies a sparse input's own values.
        - ``size``: ``(sources, targets)``, needed when nothing else gives the number of targets
        - output: ``[targets, F]``
    """

    def __init__(self, norm: str | tuple[float, float] = "symmetric", cached: bool = False) -> None:
        super().__init__(aggr="sum")
        if isinstance(norm, str) and norm not in _NORMS:
            raise SettingsError(f"Unknown norm {norm!r}. Choose from: {', '.join(_NORMS)}.")
        self.norm = norm
        self.cached = cached
        self._powers = _NORMS[norm] if isinstance(norm, str) else norm
        self._cache: tuple[object, object, SparseMatrix] | None = None

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self._cache = None

    def forward(
        self,
        x: Tensor | OptPairTensor,
        edge_index: Adj,
        edge_weight: OptTensor = None,
        size: Size = None,
    ) -> Tensor:
        source, target = (x, x) if isinstance(x, Tensor) else x
        size = _size(source, target, edge_index, size)
        if self.explain or not self.fuse or source.dim() != 2:
            # An explainer's mask follows the caller's order of edges, so they stay unsorted.
            edges, weight = self._normalize(edge_index, edge_weight, size, source.dtype)
            weight, matrix = weight.to(source.dtype), None
        else:
            matrix = self._matrix(source, edge_index, edge_weight, size)
            edges, weight = matrix.layout.csr(matrix.value.detach()), None
        # propagate_type: (x: OptPairTensor, weight: OptTensor, matrix: SparseMatrix)
        out = self.propagate(edges, x=(source, None), weight=weight, matrix=matrix, size=size)
        return cast(Tensor, out)

    def message(self, x_j: Tensor, weight: Tensor) -> Tensor:
        return weight.view(-1, 1) * x_j

    def message_and_aggregate(self, adj_t: Adj, x: OptPairTensor, matrix: SparseMatrix) -> Tensor:
        # `matrix` is `adj_t` with its transpose kept, which the backward pass needs.
        source: Tensor = x[0]
        return matrix @ source

    def _normalize(
        self, edge_index: Adj, edge_weight: OptTensor, size: tuple[int, int], dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        edges, weight = _edges(edge_index, edge_weight, size, dtype)
        normalized = weight
        for nodes, count, power in zip(edges, size, self._powers, strict=True):
            if power:
                degree = weight.new_zeros(count).scatter_add(0, nodes, weight)
                normalized = normalized * degree_power(degree, -power).index_select(0, nodes)
        return edges, normalized

    def _matrix(
        self, source: Tensor, edge_index: Adj, edge_weight: OptTensor, size: tuple[int, int]
    ) -> SparseMatrix:
        def build(sort: Callable[..., SparseMatrix] = SparseMatrix.from_entries) -> SparseMatrix:
            edges, weight = self._normalize(edge_index, edge_weight, size, source.dtype)
            return sort(edges[1], edges[0], size[::-1], weight)

        inputs = [graph for graph in (edge_index, edge_weight) if graph is not None]
        if any(map(_is_volatile, inputs)) or torch.is_inference_mode_enabled():
            return build()
        if not self.cached:
            will_transpose = source.requires_grad and torch.is_grad_enabled()
            return build(SparseMatrix.with_transpose) if will_transpose else build()
        versions = [(id(graph), getattr(graph, "_version", 0)) for graph in inputs]
        key = (versions, size, source.dtype)
        if self._cache is None or self._cache[0] != key:
            # Holding the inputs keeps their ids from being reused.
            self._cache = (key, inputs, build())
        return self._cache[2]

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_cache": None}

    def __repr__(self) -> str:
        return f"{type(self).__name__}(norm={self.norm!r})"


def _is_volatile(graph: Adj) -> bool:
    """Whether a tensor needs a fresh autograd graph, or has no version to watch."""
    if isinstance(graph, SparseTensor):
        return bool(graph.requires_grad())
    return bool(graph.requires_grad or graph.is_inference())


def _size(source: Tensor, target: OptTensor, edge_index: Adj, size: Size) -> tuple[int, int]:
    targets = None
    if size is not None and size[1] is not None:
        targets = size[1]
    elif isinstance(edge_index, SparseTensor) or edge_index.layout != torch.strided:
        targets = edge_index.size(0)
    elif target is not None:
        targets = target.size(-2)
    elif isinstance(edge_index, EdgeIndex):
        targets = edge_index.sparse_size(1)
    if targets is None:
        raise SettingsError(
            "With x=(x_source, None), pass size=(sources, targets): the edges alone do not show "
            "trailing targets that have no edge."
        )
    return source.size(-2), targets


def _edges(
    edge_index: Adj, edge_weight: OptTensor, size: tuple[int, int], dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """Any of PyG's graph forms as plain, checked ``[source, target]`` pairs and weights."""
    value = None
    if isinstance(edge_index, SparseTensor):
        target, source, value = edge_index.coo()
        edges = torch.stack([source, target])
    elif edge_index.layout != torch.strided:
        coo = edge_index.to_sparse_coo().coalesce()
        edges, value = coo.indices().flip(0), coo.values()
    else:
        edges = edge_index.as_tensor() if isinstance(edge_index, EdgeIndex) else edge_index
    edges = edges.long()
    _require_within(edges, size)
    weight = edges.new_ones(edges.size(1), dtype=torch.promote_types(dtype, torch.float32))
    for factor in (value, edge_weight):
        if factor is not None:
            weight = weight * factor.view(-1)
    return edges, weight


def _require_within(edges: Tensor, size: tuple[int, int]) -> None:
    """The sparse kernels check no bounds."""
    if edges.numel() == 0:
        return
    for nodes, count in zip(edges, size, strict=True):
        least, most = nodes.aminmax()
        if least < 0 or most >= count:
            raise SettingsError(
                f"An edge lies outside the {size[0]} sources and {size[1]} targets."
            )
