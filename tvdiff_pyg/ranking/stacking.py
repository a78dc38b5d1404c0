"""Building the index's arrays a block of rows at a time, on every thread of every shard.

No row depends on its block, so any number of processes builds the same arrays. Each process builds
only its own blocks, and the processes of one host hold the result once.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvdiff_pyg.ranking.links import Links
from tvdiff_pyg.ranking.threads import blocks_of, map_spans
from tvdiff_pyg.shard import current_shard

BLOCK_ROWS = 1024
_LINKS_IN_A_RANGE, _MOST_RANGES = 2**18, 16


def stacked(
    work: Callable[[slice], Sequence[NDArray[Any]]],
    rows: int,
    task: str = "",
    block_rows: int | None = None,
) -> list[NDArray[Any]]:
    """Each of the arrays that ``work`` gives for a block, with all blocks' end to end."""
    shard, spans = current_shard(), blocks_of(rows, block_rows or BLOCK_ROWS)
    spans += [slice(rows, rows)] * (-len(spans) % shard.count)
    return shard.stack(map_spans(work, shard.deal(spans), task))


def stacked_links(
    work: Callable[[slice], Links],
    shape: tuple[int, int],
    task: str = "",
    block_rows: int | None = None,
) -> Links:
    def arrays(span: slice) -> tuple[NDArray[Any], ...]:
        links = work(span)
        return links.degree, links.target, links.value

    degree, target, value = stacked(arrays, shape[0], task, block_rows)
    return Links(np.append(0, degree.cumsum()), target, value, shape[1])


def range_rows(rows: int, links: int) -> int:
    """``block_rows`` for work that must search all the links for those of its block.

    Such blocks are few, so that the searches cost little, but enough to keep each one small.
    """
    count = current_shard().count
    ranges = count * min(links // (count * _LINKS_IN_A_RANGE) + 1, _MOST_RANGES)
    return rows // ranges + 1


def stacked_transpose(
    links: Links, task: str, then: Callable[[Links], Links] = lambda turned: turned
) -> Links:
    """The links from their targets to their sources. ``then`` may thin out each block of those."""
    shape = links.num_targets, links.num_rows
    block_rows = range_rows(shape[0], len(links.target))
    return stacked_links(lambda span: then(links.transposed(span)), shape, task, block_rows)
