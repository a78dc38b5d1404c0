"""Sparse links, and the few ways of following them that all signals are made of.

``seeds`` are links too: from each row of a request to its items, with their weights as values.
``items`` are ``[rows, places]`` numbers, in which −1 fills a short row up.
"""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tvdiff_pyg.ranking import kernels

Items = NDArray[np.int32]
Floats = NDArray[np.float32]


class Links(NamedTuple):
    """Compressed sparse rows, with a row of ``value`` for each link to a ``target``."""

    start: NDArray[np.int64]
    target: Items
    value: Floats
    num_targets: int

    @classmethod
    def of(cls, start: ArrayLike, target: ArrayLike, value: ArrayLike, num_targets: int) -> "Links":
        """From arrays of any type. A ``value`` of one dimension is one column."""
        start, target = np.asarray(start, np.int64), np.ascontiguousarray(target, np.int32)
        return cls(start, target, _columns(value), int(num_targets))

    @classmethod
    def of_entries(
        cls, source: ArrayLike, target: ArrayLike, value: ArrayLike, shape: tuple[int, int]
    ) -> "Links":
        """The values of a link that comes several times are added."""
        from scipy.sparse import csr_array  # Only building an index needs it.

        places = np.asarray(source), np.asarray(target)
        matrix = csr_array((np.asarray(value, np.float32), places), shape=shape)
        matrix.sum_duplicates()  # SciPy 1.13.0 does not do so by itself.
        return cls.of(matrix.indptr, matrix.indices, matrix.data, shape[1])

    @classmethod
    def of_items(cls, items: Items, value: NDArray[Any], num_targets: int) -> "Links":
        """From padded rows. ``value`` is ``[rows, places]`` or ``[rows, places, columns]``."""
        kept = items >= 0
        return cls.of(np.append(0, kept.sum(1).cumsum()), items[kept], value[kept], num_targets)

    @classmethod
    def identity(cls, size: int) -> "Links":
        return cls.of(np.arange(size + 1), np.arange(size), np.ones(size), size)

    @property
    def num_rows(self) -> int:
        return len(self.start) - 1

    @property
    def degree(self) -> NDArray[np.int64]:
        return self.start[1:] - self.start[:-1]

    @property
    def source(self) -> Items:
        """Each link's row."""
        return np.repeat(np.arange(self.num_rows, dtype=np.int32), self.degree)

    @property
    def is_sound(self) -> bool:
        """Whether a kernel that follows these links stays within their arrays."""
        start, target, value, num_targets = self
        kinds = [(array.dtype.name, array.ndim) for array in (start, target, value)]
        return bool(
            kinds == [("int64", 1), ("int32", 1), ("float32", 2)]
            and len(start) > 0 < value.shape[1]
            and start[0] == 0
            and start[-1] == len(target) == len(value)
            and (start[1:] >= start[:-1]).all()
            and target.min(initial=0) >= 0
            and target.max(initial=-1) < num_targets < 2**31
        )

    def with_value(self, value: ArrayLike) -> "Links":
        value = _columns(value)
        _require(value.ndim == 2 and len(value) == len(self.target) and value.shape[1] > 0)
        return Links(self.start, self.target, value, self.num_targets)

    def rows(self, span: slice) -> "Links":
        """A view of consecutive rows."""
        start = self.start[span.start : span.stop + 1]
        own = slice(start[0], start[-1])
        return Links(start - start[0], self.target[own], self.value[own], self.num_targets)

    def keep(self, kept: NDArray[np.bool_]) -> "Links":
        places = np.flatnonzero(kept)
        start = places.searchsorted(self.start)
        return Links(start, self.target[places], self.value[places], self.num_targets)

    def first(self, count: int) -> "Links":
        """Each row's first links."""
        if self.degree.max(initial=0) <= count:
            return self
        return self.keep(
            np.arange(len(self.target)) < (self.start[:-1] + count).repeat(self.degree)
        )

    def strongest(self, count: int, strength: ArrayLike | None = None) -> "Links":
        """Each row's links of the highest ``strength``, above 0. By default it is their value."""
        ranked = self if strength is None else self.with_value(strength)
        items, _ = best(Links.identity(self.num_rows), ranked, count)
        places = find(self, items)
        kept = Links.of_items(items, places, self.num_targets)
        return kept.with_value(self.value[places[places >= 0]])

    def transposed(self, span: slice) -> "Links":
        """From a range of the targets to the rows."""
        from scipy.sparse import csr_array

        first, stop = span.start, span.stop
        places = np.flatnonzero((self.target >= first) & (self.target < stop))
        start = places.searchsorted(self.start).astype(np.int32 if len(places) < 2**31 else int)
        own = csr_array((places, self.target[places] - first, start), (self.num_rows, stop - first))
        turned = own.tocsc()
        return Links.of(
            turned.indptr, turned.indices, self.value.take(turned.data, 0), self.num_rows
        )

    def row_sums(self, value: ArrayLike) -> Floats:
        return np.bincount(self.source, value, self.num_rows).astype(np.float32)

    def target_sums(self, value: ArrayLike) -> Floats:
        return np.bincount(self.target, value, self.num_targets).astype(np.float32)


def best(
    seeds: Links, links: Links, count: int, barred: Links | None = None
) -> tuple[Items, Floats]:
    """The targets with the largest sums of weight x value, but a row's ``barred``, and the sums.

    Only the first weight and value are read, and must not be negative. A tie goes to the lower.
    """
    items = np.full((seeds.num_rows, max(count, 1)), -1, np.int32)
    sums = np.zeros(items.shape, np.float32)
    barred = _for_rows(barred, len(items))
    _, totals, touched = _scratch.sized(links.num_targets)
    kernels.best(seeds, links, barred, totals, touched, items, sums.view(np.int32))
    return items, sums


def follow(seeds: Links, links: Links, items: Items) -> tuple[Floats, Floats]:
    """What one link from the seeds brings to each item.

    Returns:
        The ``[rows, weights, values, places]`` sums of weight x value, and the
        ``[rows, values, places]`` largest values.
    """
    (rows, places), columns = items.shape, links.value.shape[1]
    sums = np.zeros((rows, seeds.value.shape[1], columns, places), np.float32)
    most = np.zeros((rows, columns, places), np.float32)
    kernels.follow(_for_rows(seeds, rows), links, items, _slots(links), sums, most)
    return sums, most


def walk(seeds: Links, links: Links, items: Items, hops: int) -> Floats:
    """``[rows, hops, places]``: what reaches each item on walks among the seeds and the items."""
    reach = np.empty((len(items), hops, items.shape[1]), np.float32)
    kernels.walk(_for_rows(seeds, len(items)), links, items, _slots(links), reach)
    return reach


def find(links: Links, items: Items) -> NDArray[np.int64]:
    """The place among all links of the one from each row to each of its items, or −1."""
    places = np.full(items.shape, -1, np.int64)
    kernels.find(_for_rows(links, len(items)), items, _slots(links), places)
    return places


def values_at(links: Links, items: Items) -> Floats:
    """``[rows, values, places]``: those of the link from each row to each of its items, or 0."""
    places = find(links, items)
    values = np.zeros((*places.shape, links.value.shape[1]), np.float32)
    values[places >= 0] = links.value[places[places >= 0]]
    return values.transpose(0, 2, 1)


def take_turns(offers: Items, count: int, barred: Links) -> Items:
    """Each row's first ``count`` distinct offers that are not ``barred``."""
    items = np.full((len(offers), count), -1, np.int32)
    kernels.take_turns(offers, _for_rows(barred, len(items)), _slots(barred), items)
    return items


def overlaps(seeds: Links, links: Links, items: Items, steps: int) -> Floats:
    """``[rows, places, steps]`` inner products of each item's links with each first seed's."""
    products = np.zeros((*items.shape, steps), np.float32)
    kernels.overlaps(_for_rows(seeds, len(items)), links, items, _slots(links), products)
    return products


def embed(seeds: Links, table: Floats, gates: Floats | None = None) -> Floats:
    """Each row's weighted sum of its seeds' vectors, the n-th times the n-th of the ``gates``."""
    gates = np.ones((1, table.shape[1]), np.float32) if gates is None else gates
    _require(len(gates) > 0 and gates.shape[1] == table.shape[1])
    vectors = np.zeros((seeds.num_rows, table.shape[1]), np.float32)
    kernels.embed(seeds, table, gates, vectors)
    return vectors


def dots(vectors: Floats, table: Floats, items: Items) -> Floats:
    """The inner product of each row's vector with those of its items."""
    _require(vectors.shape == (len(items), table.shape[1]))
    products = np.zeros(items.shape, np.float32)
    kernels.dots(vectors, table, items, products)
    return products


def _columns(value: ArrayLike) -> Floats:
    value = np.ascontiguousarray(value, np.float32)
    return value[:, None] if value.ndim == 1 else value


def _for_rows(links: Links | None, rows: int) -> Links:
    if links is None:
        return Links.of(np.zeros(rows + 1), [], [], 0)
    _require(links.num_rows == rows)
    return links


def _require(shapes_agree: bool) -> None:
    if not shapes_agree:
        raise ValueError("The shapes of a kernel's arrays do not agree.")


class _Scratch(threading.local):
    """Each thread's tables, which outlive a request so that none has to clear a whole one."""

    size = -1

    def sized(self, size: int) -> tuple[Items, Floats, Items]:
        if size > self.size:
            self.slots, self.sums = np.full(size, -1, np.int32), np.zeros(size, np.float32)
            self.touched, self.size = np.empty(size + 1, np.int32), size
        return self.slots, self.sums, self.touched


_scratch = _Scratch()


def _slots(links: Links) -> Items:
    return _scratch.sized(links.num_targets)[0][: links.num_targets]
