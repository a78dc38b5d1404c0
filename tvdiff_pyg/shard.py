"""One share of work that is a sum over rows or columns.

Models, signals and metrics divide their work through :func:`current_shard`, and never learn who
does the other shares. Unless a trainer says otherwise, the current shard is the whole.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # A run's index is served without torch.
    from torch import Tensor

_Thing = TypeVar("_Thing")

Pending = Callable[[], "Tensor"]
"""Waits for a tensor that is on its way."""


class Shard:
    """Share number ``index`` of ``count``. A subclass says how the shares are summed.

    Every share must ask for the same sums, in the same order.
    """

    def __init__(self, index: int = 0, count: int = 1) -> None:
        self.index = index
        self.count = count

    @contextmanager
    def as_current(self) -> Iterator[None]:
        """Be the :func:`current_shard`."""
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def span(self, length: int) -> slice:
        """This share of ``length`` things. The shares differ by one at most."""
        return slice(length * self.index // self.count, length * (self.index + 1) // self.count)

    def sizes(self, length: int) -> list[int]:
        """The length of every share's :meth:`span`."""
        spans = (Shard(index, self.count).span(length) for index in range(self.count))
        return [span.stop - span.start for span in spans]

    def take(self, rows: Tensor) -> tuple[Tensor, int]:
        """This share's rows, and how many of them count.

        With too few to go round it gets one that does not count, so that it keeps in step.
        """
        own = rows[self.span(len(rows))]
        return own if len(own) else rows[:1], len(own)

    def deal(self, things: Sequence[_Thing]) -> Sequence[_Thing]:
        """This share's things, dealt in turn, which evens out a cost that drifts among them."""
        return things if self.count == 1 else things[self.index :: self.count]

    def map_rows(self, compute: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
        """``compute(rows)``, of which each share works out the rows that it is dealt."""
        if self.count == 1:
            return compute(rows)
        own = rows[self.index :: self.count]
        result = compute(own if len(own) else rows[:1])
        whole = result.new_zeros(len(rows), *result.shape[1:])
        whole[self.index :: self.count] = result[: len(own)]
        return self.sum_(whole)

    def stack(self, blocks: list[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        """Join the blocks that were dealt, of which every share has as many.

        Each block has the same kinds of array, and each kind is joined along its rows. The list is
        emptied as it is copied, so that no row is held twice.
        """
        ends = [sum(map(len, arrays)) for arrays in zip(*blocks, strict=True)]
        wholes = [
            np.empty((n, *a.shape[1:]), a.dtype) for n, a in zip(ends, blocks[0], strict=True)
        ]
        while blocks:
            for kind, array in enumerate(blocks.pop()):
                ends[kind] -= len(array)
                wholes[kind][ends[kind] : ends[kind] + len(array)] = array
        return wholes

    def share(self, array: NDArray[Any]) -> NDArray[Any]:
        """The first share's array, which those of one host then hold once between them."""
        return array

    def sum_(self, tensor: Tensor) -> Tensor:
        """Replace a tensor by its sum over the shares."""
        return tensor

    def concatenate(self, rows: Tensor) -> Tensor:
        """Each share's rows, in the order of the shares. Their numbers may differ."""
        return rows

    def exchange(self, flat: Tensor, sizes: list[int], expected: list[int]) -> Pending:
        """Start to send each share a piece of ``flat``, and to receive each one's piece in turn.

        Args:
            flat: The pieces, end to end. It must not change until the result has been waited for.
            sizes: Their lengths.
            expected: The lengths of those that this share gets.
        """
        return lambda: flat

    def broadcast_tensors(self, tensors: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """The first share's ``tensors``, whose names and shapes the others need not know."""
        return tensors

    def total(self, number: int) -> int:
        """The sum of each share's number. It stays on the CPU, so no GPU is waited for."""
        return number


WHOLE = Shard()
_CURRENT: ContextVar[Shard] = ContextVar("shard")


def current_shard() -> Shard:
    return _CURRENT.get(WHOLE)
