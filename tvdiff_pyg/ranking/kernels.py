"""The loops of retrieval and ranking, compiled by Numba. :mod:`links` wraps and explains them.

They release the GIL, and each row is computed alone. They trust the links, which are checked when
an index is read, but no seed or candidate: one that is out of range, such as −1, is passed over.
The scratch tables have a cell for each target, and are left as they were found, by clearing only
what was touched. They are few and plain, because a first command waits for them to compile.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_TINY = np.float32(1e-30)
_LOW_BITS = 2**31 - 1


def _compiled(function: _Function) -> _Function:
    compile_ = numba.njit(nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
    kernel = compile_(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache is writable.
        kernel.enable_caching()
    return cast(_Function, kernel)


@_compiled
def _sink(heap: Array, size: int, key: int) -> None:
    """Put a key in the place of a min-heap's root."""
    at, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        if key <= heap[child]:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = key


@_compiled
def best(
    seeds: Any, links: Any, barred: Any, sums: Array, touched: Array, items: Array, bits: Array
) -> None:
    # A positive float's bits order as it does, so one integer holds a sum and its tie-break.
    heap, sum_bits = np.zeros(items.shape[1], np.int64), sums.view(np.int32)
    for row in range(len(items)):
        count = 0
        for entry in range(seeds.start[row], seeds.start[row + 1]):
            seed, weight = seeds.target[entry], seeds.value[entry, 0]
            if 0 <= seed < len(links.start) - 1:
                for link in range(links.start[seed], links.start[seed + 1]):
                    target = np.uint32(links.target[link])
                    touched[count] = target
                    count += sum_bits[target] == 0
                    sums[target] += max(_TINY, weight * links.value[np.uint64(link), 0])
        for entry in range(barred.start[row], barred.start[row + 1]):
            if 0 <= barred.target[entry] < len(sums):
                sums[barred.target[entry]] = 0
        for place in range(count):
            found = touched[place]
            key = np.int64(sum_bits[found]) << 32 | _LOW_BITS - found
            if sums[found] > 0 and key > heap[0]:
                _sink(heap, len(heap), key)
            sums[found] = 0
        for size in range(len(heap) - 1, -1, -1):
            if heap[0]:
                items[row, size], bits[row, size] = _LOW_BITS - (heap[0] & _LOW_BITS), heap[0] >> 32
            _sink(heap, size, heap[size])
            heap[size] = 0


@_compiled
def _number(slots: Array, items: Array, first: int, step: int) -> None:
    """Give items the slots first, first + step and so on. Slots of −1 clear the table."""
    for place in range(len(items)):
        if 0 <= items[place] < len(slots):
            slots[items[place]] = first + place * step


@_compiled
def follow(seeds: Any, links: Any, items: Array, slots: Array, sums: Array, most: Array) -> None:
    for row in range(len(items)):
        _number(slots, items[row], 0, 1)
        for entry in range(seeds.start[row], seeds.start[row + 1]):
            seed = seeds.target[entry]
            if not 0 <= seed < len(links.start) - 1:
                continue
            for link in range(links.start[seed], links.start[seed + 1]):
                slot = slots[np.uint32(links.target[np.uint64(link)])]
                if slot < 0:
                    continue
                for column in range(links.value.shape[1]):
                    value = links.value[link, column]
                    most[row, column, slot] = max(most[row, column, slot], value)
                    for weight in range(seeds.value.shape[1]):
                        sums[row, weight, column, slot] += seeds.value[entry, weight] * value
        _number(slots, items[row], -1, 0)


@_compiled
def walk(seeds: Any, links: Any, items: Array, slots: Array, reach: Array) -> None:
    width = items.shape[1]
    for row in range(len(items)):
        first = seeds.start[row]
        own = seeds.target[first : seeds.start[row + 1]]
        _number(slots, own, width, 1)
        _number(slots, items[row], 0, 1)
        nodes, size = np.empty(width + len(own), np.int32), 1
        for node in range(len(nodes)):
            item = items[row, node] if node < width else own[node - width]
            is_node = 0 <= item < min(len(slots), len(links.start) - 1) and slots[item] == node
            nodes[node] = item if is_node else -1
            size += links.start[item + 1] - links.start[item] if is_node else 0
        source, target = np.empty(size, np.uint32), np.empty(size, np.uint32)
        value, edges = np.empty(size, np.float32), 0
        for node in range(len(nodes)):
            if nodes[node] >= 0:
                for link in range(links.start[nodes[node]], links.start[nodes[node] + 1]):
                    slot = slots[np.uint32(links.target[np.uint64(link)])]
                    source[edges], target[edges], value[edges] = node, slot, links.value[link, 0]
                    edges += slot >= 0
        before = np.zeros(len(nodes), np.float32)
        for place in range(len(own)):
            if 0 <= own[place] < len(slots):
                before[slots[own[place]]] += seeds.value[first + place, 0]
        for hop in range(reach.shape[1]):
            after = np.zeros(len(nodes), np.float32)
            for edge in range(edges):
                after[target[edge]] += before[source[edge]] * value[edge]
            for node in range(width):
                reach[row, hop, node] = after[node]
            before = after
        _number(slots, own, -1, 0)
        _number(slots, items[row], -1, 0)


@_compiled
def find(links: Any, items: Array, slots: Array, places: Array) -> None:
    for row in range(len(items)):
        own = links.target[links.start[row] : links.start[row + 1]]
        _number(slots, own, 0, 1)
        for place in range(items.shape[1]):
            item = items[row, place]
            if 0 <= item < len(slots) and slots[item] >= 0:
                places[row, place] = links.start[row] + slots[item]
        _number(slots, own, -1, 0)


@_compiled
def take_turns(offers: Array, barred: Any, slots: Array, items: Array) -> None:
    for row in range(len(items)):
        own, count = barred.target[barred.start[row] : barred.start[row + 1]], 0
        _number(slots, own, 0, 0)
        for item in offers[row]:
            if count < items.shape[1] and 0 <= item < len(slots) and slots[item] < 0:
                items[row, count], slots[item] = item, 0
                count += 1
        _number(slots, own, -1, 0)
        _number(slots, items[row], -1, 0)


@_compiled
def overlaps(seeds: Any, links: Any, items: Array, slots: Array, products: Array) -> None:
    steps, rows = products.shape[2], len(links.start) - 1
    for row in range(len(items)):
        own = seeds.target[seeds.start[row] : min(seeds.start[row] + steps, seeds.start[row + 1])]
        size = 0
        for seed in own:
            size += links.start[seed + 1] - links.start[seed] if 0 <= seed < rows else 0
        # Each target of the seeds gets a line, with its value for each seed.
        lines, targets, count = np.zeros((size, steps), np.float32), np.empty(size, np.int32), 0
        for step in range(len(own)):
            if 0 <= own[step] < rows:
                for link in range(links.start[own[step]], links.start[own[step] + 1]):
                    target = links.target[link]
                    if slots[target] < 0:
                        slots[target], targets[count] = count, target
                        count += 1
                    lines[slots[target], step] = links.value[link, 0]
        for place in range(items.shape[1]):
            if 0 <= items[row, place] < rows:
                for link in range(
                    links.start[items[row, place]], links.start[items[row, place] + 1]
                ):
                    line, value = slots[links.target[link]], links.value[link, 0]
                    for step in range(steps if line >= 0 else 0):
                        products[row, place, step] += lines[line, step] * value
        _number(slots, targets[:count], -1, 0)


@_compiled
def embed(seeds: Any, table: Array, gates: Array, vectors: Array) -> None:
    for row in range(len(vectors)):
        for entry in range(seeds.start[row], seeds.start[row + 1]):
            seed, step = seeds.target[entry], min(entry - seeds.start[row], len(gates) - 1)
            if 0 <= seed < len(table):
                weight, vector, gate, total = (
                    seeds.value[entry, 0],
                    table[seed],
                    gates[step],
                    vectors[row],
                )
                for at in range(len(total)):
                    total[at] += weight * gate[at] * vector[at]


@_compiled
def dots(vectors: Array, table: Array, items: Array, products: Array) -> None:
    for row in range(len(items)):
        for place in range(items.shape[1]):
            if 0 <= items[row, place] < len(table):
                first, second, total = vectors[row], table[items[row, place]], np.float32(0)
                for at in range(len(first)):
                    total += first[at] * second[at]
                products[row, place] = total


@_compiled
def perceptron(x: Array, weight: Array, bias: Array, output: Array, scores: Array) -> None:
    """Two units and four columns at a time, which keeps the processor's multipliers busy."""
    first, second = np.empty(x.shape[1], np.float32), np.empty(x.shape[1], np.float32)
    for unit in range(0, len(weight), 2):
        u, v = weight[unit], weight[unit + 1]
        for at in range(len(first)):
            first[at], second[at] = bias[unit], bias[unit + 1]
        for c in range(0, len(x), 4):
            x0, x1, x2, x3 = x[c], x[c + 1], x[c + 2], x[c + 3]
            u0, u1, u2, u3 = u[c], u[c + 1], u[c + 2], u[c + 3]
            v0, v1, v2, v3 = v[c], v[c + 1], v[c + 2], v[c + 3]
            for at in range(len(first)):
                a, b, d, e = x0[at], x1[at], x2[at], x3[at]
                first[at] += u0 * a + u1 * b + u2 * d + u3 * e
                second[at] += v0 * a + v1 * b + v2 * d + v3 * e
        total = scores[unit * len(scores) // len(weight)]
        p, q = output[unit], output[unit + 1]
        for at in range(len(first)):
            total[at] += p * _hardswish(first[at]) + q * _hardswish(second[at])


@_compiled
def _hardswish(x: float) -> Any:
    gate = x * np.float32(1 / 6) + np.float32(0.5)
    gate = gate if gate > 0 else np.float32(0)
    return x * (gate if gate < 1 else np.float32(1))
