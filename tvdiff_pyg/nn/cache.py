"""A layer's last adjacency matrix, kept from pass to pass, in eager and in compiled code."""

import itertools
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import torch

from tvdiff_pyg.nn.adjacency import Adjacency
from tvdiff_pyg.sparse.matrix import SparseMatrix

_CACHES: "WeakValueDictionary[int, AdjacencyCache]" = WeakValueDictionary()
_NUMBERS = itertools.count()


class _Entry(NamedTuple):
    key: object
    tensors: tuple[Any, ...]
    matrix: SparseMatrix


class AdjacencyCache:
    """Holds one matrix, which another graph replaces. A copy of it starts empty.

    Attributes:
        handle: The number for :meth:`find`, by which compiled code reaches this cache.
    """

    def __init__(self) -> None:
        number = next(_NUMBERS)
        _CACHES[number] = self
        # As a plain integer, it would make the compiler start again for each layer.
        self.handle = torch.tensor(number, device="cpu")
        self._entry: _Entry | None = None

    @staticmethod
    def find(number: int) -> "AdjacencyCache | None":
        return _CACHES.get(number)

    def __reduce__(self) -> tuple[Any, ...]:
        return AdjacencyCache, ()

    def clear(self) -> None:
        self._entry = None

    def matrix(self, graph: Adjacency, dtype: torch.dtype) -> SparseMatrix:
        """The graph's matrix, built again unless its tensors are the same, unmodified objects."""
        versions = [(id(part), getattr(part, "_version", 0)) for part in graph.tensors()]
        key, entry = (versions, graph.size, graph.reverse, dtype), self._entry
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
