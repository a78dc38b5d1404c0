"""Normalising, sorting and multiplying as one custom operator, for ``torch.compile``.

An operator takes and returns only tensors and numbers, so a cache or a matrix travels as a number
that finds it. If it is gone, the matrix is built again: the result never depends on it.
"""

import itertools
import weakref
from typing import Any

import torch
from torch import Tensor

from tvdiff_pyg.nn.adjacency import Adjacency
from tvdiff_pyg.nn.cache import AdjacencyCache
from tvdiff_pyg.sparse.matrix import SparseMatrix, at_least_float32

_SAVED_FOR_BACKWARD: dict[int, SparseMatrix] = {}
_NUMBERS = itertools.count()


def compiled_product(graph: Adjacency, x: Tensor, cache: AdjacencyCache | None) -> Tensor:
    """The graph's matrix times ``x``."""
    if graph.requires_grad():
        return graph.matrix(x.dtype).matmul(x)  # Autograd must see the normalisation.
    handle = None if cache is None else cache.handle
    will_transpose = x.requires_grad and torch.is_grad_enabled()
    edges, *others = graph.tensors()
    arguments = (edges.flip(0) if graph.reverse else edges, *others, *graph.size, *graph.powers)
    out: Tensor = _product(at_least_float32(x), handle, False, will_transpose, *arguments)[0]
    return out.to(x.dtype)


@torch.library.custom_op(
    "tvdiff_pyg::normalized_product", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,)
)
def _product(
    x: Tensor,
    handle: Tensor | None,
    backward: bool,
    will_transpose: bool,
    edge_index: Tensor,
    edge_weight: Tensor | None,
    source_degree: Tensor | None,
    target_degree: Tensor | None,
    sources: int,
    targets: int,
    source_power: float,
    target_power: float,
) -> tuple[Tensor, Tensor]:
    """The product, and a handle of its matrix.

    Forwards, ``handle`` is that of the layer's cache. Backwards, it is the forward pass's matrix's.
    """
    size, powers = (sources, targets), (source_power, target_power)
    graph = Adjacency(edge_index, edge_weight, source_degree, target_degree, size, powers)
    number = -1 if handle is None else int(handle)
    if backward:
        matrix = (_SAVED_FOR_BACKWARD.get(number) or graph.matrix(x.dtype)).t()
    elif cache := AdjacencyCache.find(number):
        matrix = cache.matrix_by_value(graph, x.dtype)
    else:
        matrix = graph.matrix(x.dtype, with_transpose=will_transpose)
    return matrix.layout.times(matrix.value.to(x.dtype), x), _save_for_backward(matrix)


def _save_for_backward(matrix: SparseMatrix) -> Tensor:
    """Keep a matrix for as long as autograd keeps the handle that this returns."""
    number = next(_NUMBERS)
    handle = torch.tensor(number, device="cpu")
    _SAVED_FOR_BACKWARD[number] = matrix
    weakref.finalize(handle.untyped_storage(), _SAVED_FOR_BACKWARD.pop, number)
    return handle


@_product.register_fake
def _(x: Tensor, handle: Tensor | None, backward: bool, *rest: Any) -> tuple[Tensor, Tensor]:
    *_, sources, targets, _, _ = rest
    out = x.new_empty(sources if backward else targets, x.size(1))
    return out, x.new_empty((), dtype=torch.long, device="cpu")


def _setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    tensors, ctx.numbers = inputs[4:8], inputs[8:]
    ctx.save_for_backward(output[1], *tensors)


@torch.autograd.function.once_differentiable
def _backward(ctx: Any, grad: Tensor, _: Tensor | None) -> tuple[Tensor | None, ...]:
    handle, *tensors = ctx.saved_tensors
    x_grad = _product(grad, handle, True, False, *tensors, *ctx.numbers)[0]
    return x_grad, *[None] * 11


_product.register_autograd(_backward, setup_context=_setup_context)
