"""A layer's last adjacency matrix, kept from pass to pass, in eager and in compiled code."""

import itertools
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from tvdiff_pyg.nn.adjacency import Adjacency
from tvdiff_pyg.sparse.matrix import SparseMatrix, at_least_float32

# An operator takes only tensors and numbers, so it finds a cache by its number.
_CACHES: "WeakValueDictionary[int, AdjacencyCache]" = WeakValueDictionary()
_NUMBERS = itertools.count()


class _Entry(NamedTuple):
    key: object
    tensors: tuple[Any, ...]
    matrix: SparseMatrix


class AdjacencyCache:
    """Holds one matrix, which another graph replaces. A copy of it starts empty."""

    def __init__(self) -> None:
        number = next(_NUMBERS)
        _CACHES[number] = self
        # As a plain integer, it would make the compiler start again for each layer.
        self._number = torch.tensor(number, device="cpu")
        self._entry: _Entry | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return AdjacencyCache, ()

    def clear(self) -> None:
        self._entry = None

    def matrix(self, graph: Adjacency, dtype: torch.dtype) -> SparseMatrix:
        """The graph's matrix, built again unless its tensors are the same, unmodified objects."""
        versions = [(id(part), getattr(part, "_version", 0)) for part in graph.tensors()]
        key, entry = (versions, graph.size, dtype), self._entry
        if entry is None or entry.key != key:
            # Holding the tensors keeps their ids from being reused.
            entry = self._entry = _Entry(key, graph.tensors(), graph.matrix(dtype))
        return entry.matrix

    def matrix_by_value(self, graph: Adjacency, dtype: torch.dtype) -> SparseMatrix:
        """The graph's matrix, built again unless its tensors hold the same numbers.

        Compiled code writes new contents into old tensors, and leaves their versions as they were.
        """
        kinds = [None if part is None else (part.dtype, part.device) for part in graph.tensors()]
        key, entry = (kinds, graph.size, graph.powers, dtype), self._entry
        given = [part for part in graph.tensors() if part is not None]
        if entry is None or entry.key != key or not all(map(torch.equal, given, entry.tensors)):
            copies = tuple(part.clone() for part in given)
            entry = self._entry = _Entry(key, copies, graph.matrix(dtype))
        return entry.matrix

    def product(self, graph: Adjacency, x: Tensor) -> Tensor:
        """``matrix @ x``, as one operator for ``torch.compile``. Only ``x`` gets a gradient."""
        wide = at_least_float32(x)
        out: Tensor = _cached_product(
            wide, False, self._number, *graph.tensors(), *graph.size, *graph.powers
        )
        return out.to(x.dtype)


@torch.library.custom_op("tvdiff_pyg::cached_product", mutates_args=())
def _cached_product(
    x: Tensor,
    transpose: bool,
    cache_number: Tensor,
    edge_index: Tensor,
    edge_weight: Tensor | None,
    source_degree: Tensor | None,
    target_degree: Tensor | None,
    sources: int,
    targets: int,
    source_power: float,
    target_power: float,
) -> Tensor:
    size, powers = (sources, targets), (source_power, target_power)
    graph = Adjacency(edge_index, edge_weight, source_degree, target_degree, size, powers)
    cache = _CACHES.get(int(cache_number))  # A backward pass may outlive its layer.
    matrix = graph.matrix(x.dtype) if cache is None else cache.matrix_by_value(graph, x.dtype)
    matrix = matrix.t() if transpose else matrix
    return matrix.layout.times(matrix.value.to(x.dtype), x)


@_cached_product.register_fake
def _(x: Tensor, transpose: bool, *graph: Any) -> Tensor:
    sources, targets = graph[5:7]
    return x.new_empty(sources if transpose else targets, x.size(1))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.transpose, ctx.numbers = inputs[1], inputs[7:]
    ctx.save_for_backward(*inputs[2:7])


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x_grad = _cached_product(grad, not ctx.transpose, *ctx.saved_tensors, *ctx.numbers)
    return x_grad, *[None] * 10


_cached_product.register_autograd(_backward, setup_context=_save)
