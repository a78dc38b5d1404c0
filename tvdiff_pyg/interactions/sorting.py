"""Sorting millions of rows, and their ids."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]


def natural_order(id_: str) -> tuple[float, str]:
    """Puts 9 before 10, and numbers before words."""
    return len(id_) if id_.isdecimal() else np.inf, id_


def sorted_numbers(numbers: list[int], ids: list[str], key: Callable[[str], Any]) -> list[int]:
    """The numbers in the order of their ids. Plain texts sort far faster than tuples."""
    if key is not natural_order:
        return sorted(numbers, key=lambda number: key(ids[number]))
    lengths = [len(id_) if id_.isdecimal() else np.inf for id_ in ids]
    return sorted(sorted(numbers, key=ids.__getitem__), key=lengths.__getitem__)


def sort_stably(keys: NDArray[np.int64]) -> NDArray[np.integer]:
    """Sort in place, and return where each key stood.

    NumPy sorts integers several times faster than it finds their order, so the keys carry their
    places in their lowest bits, if there is room.
    """
    if _is_sorted(keys):  # as the times of most logs are
        return np.arange(len(keys))
    bits = len(keys).bit_length()
    if bits > 31 or max(-int(keys.min(initial=0)), int(keys.max(initial=0))) >> (63 - bits):
        order = keys.argsort(kind="stable")
        keys[:] = keys[order]
        return order
    keys <<= bits
    keys |= np.arange(len(keys), dtype=np.int32)
    keys.sort()
    places = keys.astype(np.int32)
    places &= 2**bits - 1
    keys >>= bits
    return places


def first_places(keys: NDArray[np.int64]) -> Integers:
    """For each key, where it first comes. The keys are left sorted."""
    places, starts = sort_stably(keys), starts_a_run(keys)
    first = np.empty_like(places)
    first[places] = places[starts][starts.cumsum() - 1]
    return first


def is_among(keys: NDArray[np.int64], known: NDArray[np.int64]) -> Mask:
    """As ``np.isin``, but several times faster. Both are left sorted."""
    found = np.zeros(len(keys), dtype=bool)
    if len(known) and len(keys):
        if not _is_sorted(known):
            known.sort()
        places = sort_stably(keys)  # a search in order stays within the processor's cache
        found[places] = known.take(known.searchsorted(keys), mode="clip") == keys
    return found


def _is_sorted(keys: NDArray[np.int64]) -> bool:
    return bool((keys[1:] >= keys[:-1]).all())


def order_of_times(times: NDArray[np.float64]) -> NDArray[np.integer]:
    """Equal times keep their order."""
    with np.errstate(invalid="ignore"):
        whole = times.astype(np.int64)
    return sort_stably(whole) if np.array_equal(whole, times) else times.argsort(kind="stable")


def starts_a_run(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each value differs from the one before it."""
    starts = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts
