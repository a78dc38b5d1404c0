"""Degree-normalised message passing."""

from __future__ import annotations

from typing import Any, cast

import torch
from torch import Tensor
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import Adj, OptPairTensor, OptTensor, Size, SparseTensor

from tvdiff_pyg.errors import SettingsError
from tvdiff_pyg.nn.adjacency import Adjacency
from tvdiff_pyg.nn.cache import AdjacencyCache
from tvdiff_pyg.nn.compiled import compiled_product
from tvdiff_pyg.sparse.kernels import is_tracing
from tvdiff_pyg.sparse.matrix import SparseMatrix

Degree = Tensor | tuple[Tensor | None, Tensor | None] | None

# The exponents of the source's and the target's degree.
_NORMS = {
    "symmetric": (0.5, 0.5),
    "left": (1.0, 0.0),
    "right": (0.0, 1.0),
    "linkprop": (0.25, 0.5),
    "none": (0.0, 0.0),
}
_FLOWS = ("source_to_target", "target_to_source")


class DegreeNormConv(MessagePassing):
    r"""One round of message passing with no parameters: TV-Diff's item branch.

    .. math:: \mathbf{x}'_i = \sum_{j \to i} \frac{w_{ji}}{d_j^a \, d_i^b} \mathbf{x}_j

    A source's degree :math:`d_j` sums the weights that leave it, and a target's :math:`d_i` those
    that reach it, so the graph may be bipartite. The sum is one sparse product, with no
    edges x features tensor, except while an explainer masks the messages. The layer runs
    under ``torch.compile(fullgraph=True)``, given an ``edge_index`` or an ``EdgeIndex``.

    Args:
        norm: ``"symmetric"`` (a = b = 1/2), ``"left"`` (a = 1), ``"right"`` (b = 1, a mean),
            ``"linkprop"`` (a = 1/4, b = 1/2), ``"none"``, or the pair ``(a, b)``.
        cached: Keep the sorted, normalised graph while the same, unmodified tensors are passed.
            Another graph is noticed and replaces it.
        flow: With ``"target_to_source"``, messages run against the edges, and ``norm`` follows
            them. Pairs of ``x``, ``size`` and ``degree`` keep the order of ``edge_index``.

    Shapes:
        - ``x``: ``[nodes, F]``, or ``([sources, F], [targets, *] or None)``
        - ``edge_index``: ``[2, edges]``, an ``EdgeIndex``, or a torch sparse tensor or
          ``SparseTensor`` of ``[targets, sources]``, as everywhere in PyG
        - ``edge_weight``: ``[edges]``. It multiplies a sparse input's own values.
        - ``size``: ``(sources, targets)``, needed when nothing else gives the number of targets
        - ``degree``: ``[nodes]``, or ``([sources] or None, [targets] or None)``. It replaces the
          degrees that the edges show: on a sampled subgraph, pass those of the whole graph.
        - output: ``[targets, F]``
    """

    def __init__(
        self,
        norm: str | tuple[float, float] = "symmetric",
        cached: bool = False,
        flow: str = "source_to_target",
    ) -> None:
        if flow not in _FLOWS:
            raise SettingsError(f"Unknown flow {flow!r}. Choose from: {', '.join(_FLOWS)}.")
        super().__init__(aggr="sum", flow=flow)
        if isinstance(norm, str) and norm not in _NORMS:
            raise SettingsError(f"Unknown norm {norm!r}. Choose from: {', '.join(_NORMS)}.")
        self.norm = norm
        self.cached = cached
        self._powers = _NORMS[norm] if isinstance(norm, str) else (float(norm[0]), float(norm[1]))
        self._cache = AdjacencyCache()

    def reset_parameters(self) -> None:
        super().reset_parameters()
        self._cache.clear()

    def forward(
        self,
        x: Tensor | OptPairTensor,
        edge_index: Adj,
        edge_weight: OptTensor = None,
        size: Size = None,
        degree: Degree = None,
    ) -> Tensor:
        # From here on, a source is a node that sends.
        reverse = self.flow == "target_to_source"
        source, target = _pair(x, reverse)
        if source is None:
            raise SettingsError(f"With flow={self.flow!r}, x[{int(reverse)}] cannot be None.")
        size = _size(source, target, edge_index, _pair(size, reverse)[1], reverse)
        degree = _checked_degrees(_pair(degree, reverse), size)
        compiling = torch.compiler.is_dynamo_compiling()
        if compiling and isinstance(edge_index, EdgeIndex):
            edge_index = edge_index._data  # PyTorch 2.8 can trace nothing else of it.
        graph = Adjacency(edge_index, edge_weight, *degree, size, self._powers, reverse)
        if self.explain or not self.fuse or source.dim() != 2:
            # An explainer's mask follows the caller's order of edges, so they stay unsorted.
            edges, weight = graph.normalized(source.dtype)
            edges = edges.flip(0) if reverse else edges
            weight, matrix = weight.to(source.dtype), None
        elif compiling:
            # PyG fuses only for a sparse tensor, which the compiler cannot trace.
            out = compiled_product(graph, source, self._cache if self.cached else None)
            return cast(Tensor, self.update(out))
        elif is_tracing():
            return cast(Tensor, self.update(self._matrix(graph, source) @ source))
        else:
            matrix = self._matrix(graph, source)
            edges, weight = matrix.layout.csr(matrix.value.detach()), None
        x, size = _pair((source, None), reverse), _pair(size, reverse)
        out = self.propagate(edges, x=x, weight=weight, matrix=matrix, size=size)
        return cast(Tensor, out)

    def message(self, x_j: Tensor, weight: Tensor) -> Tensor:
        return weight.view(-1, 1) * x_j

    def message_and_aggregate(self, adj_t: Adj, x: OptPairTensor, matrix: SparseMatrix) -> Tensor:
        # `matrix` is `adj_t` with its transpose kept, which the backward pass needs.
        source: Tensor = x[self.flow == "target_to_source"]
        return matrix @ source

    def _matrix(self, graph: Adjacency, source: Tensor) -> SparseMatrix:
        if graph.requires_grad() or graph.is_inference():
            return graph.matrix(source.dtype)
        if self.cached:
            return self._cache.matrix(graph, source.dtype)
        will_transpose = source.requires_grad and torch.is_grad_enabled()
        return graph.matrix(source.dtype, with_transpose=will_transpose)

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """Generate no code for TorchScript: PyG would leave it in the temp folder for good."""

    def _check_input(self, edge_index: Adj, size: tuple[int, int]) -> list[int]:
        return list(size)  # PyG would refuse the fused product's matrix under a reversed flow.

    def _collect(
        self, args: set[str], edge_index: Adj, size: list[int | None], kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        if kwargs.get("matrix") is not None:
            return kwargs  # PyG would list every edge again, and the fused product needs none.
        return cast(dict[str, Any], super()._collect(args, edge_index, size, kwargs))

    def __repr__(self) -> str:
        flow = "" if self.flow == _FLOWS[0] else f", flow={self.flow!r}"
        return f"{type(self).__name__}(norm={self.norm!r}{flow})"


def _pair(given: Any, reverse: bool) -> tuple[Any, Any]:
    first, second = (given, given) if given is None or isinstance(given, Tensor) else given
    return (second, first) if reverse else (first, second)


def _size(
    source: Tensor, target: OptTensor, edge_index: Adj, targets: int | None, reverse: bool
) -> tuple[int, int]:
    if targets is None:
        if isinstance(edge_index, SparseTensor) or edge_index.layout != torch.strided:
            targets = edge_index.size(int(reverse))
        elif target is not None:
            targets = target.size(-2)
        elif isinstance(edge_index, EdgeIndex):
            targets = edge_index.num_rows if reverse else edge_index.num_cols
    if targets is None:
        raise SettingsError(
            "With None on one side of x, pass size=(sources, targets): the edges alone do not show "
            "trailing nodes that have no edge."
        )
    return source.size(-2), targets


def _checked_degrees(
    pair: tuple[OptTensor, OptTensor], size: tuple[int, int]
) -> tuple[OptTensor, OptTensor]:
    for given, count, side in zip(pair, size, ("sources", "targets"), strict=True):
        if given is not None and given.shape != (count,):
            raise SettingsError(
                f"degree has the shape {list(given.shape)}, but there are {count} {side}. On a "
                "subgraph, pass the degrees of its own nodes, such as degree[batch.n_id]."
            )
    return pair
